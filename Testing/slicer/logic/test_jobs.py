import pytest

from Testing.slicer.logic import mrml

# isort: split
from ShapeCorrespondenceSlicer.logic import ContourCorrespondenceLogic, workspace
from ShapeCorrespondenceSlicer.logic.jobs import BlockingRunner, Command, Progress

from ShapeCorrespondenceLib import Cancelled, ShapeCorrespondenceError


def test_progress_is_read_from_lines_that_arrive_in_pieces():
    command = Command("run")
    for piece in (b'{"pid": 12}\r\n{"stage": "Fit', b'ting", "done": 3, "total": 9}\n7\n{"sta'):
        command.read(piece)
    assert (command.pid, command.progress) == (12, Progress("Fitting", 3, 9))


def test_a_crash_gives_a_sentence_and_keeps_the_output_for_the_details():
    command = Command("run")
    command.read(b"Segmentation fault \xff\n")
    with pytest.raises(ShapeCorrespondenceError, match="ended unexpectedly") as caught:
        command.check(-11)
    assert caught.value.__notes__[0].startswith("Segmentation fault")


def test_the_command_line_s_refusal_reaches_the_caller(tmp_path):
    with pytest.raises(ShapeCorrespondenceError, match="There is no study at"):
        BlockingRunner().run(step for step in [Command("check", tmp_path / "absent")])


def test_a_cancelled_run_leaves_no_results(tmp_path):
    class CancellingRunner(BlockingRunner):
        def run(self, job):
            super().run((isinstance(step, Command) and step.stop()) or step for step in job)

    mrml.peaks_folder(tmp_path)
    logic = ContourCorrespondenceLogic(CancellingRunner())
    logic.addFiles(tmp_path)
    with pytest.raises(Cancelled):
        logic.run()
    assert logic.study.results is None


def test_closing_the_scene_deletes_the_scratch_files(scene):
    folder = workspace.freshFolder()
    scene.Clear()
    assert not folder.exists()
