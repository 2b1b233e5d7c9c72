"""What a person does in the desktop application. This runs inside Slicer."""

import time
from contextlib import contextmanager

import numpy as np
import qt
import slicer

# Slicer lowers its own priority, and nearly stands still on a busy machine.
PATIENCE_SECONDS = 900


def settle(seconds=0.1):
    end = time.monotonic() + seconds
    for _ in range(5):
        slicer.app.processEvents()
    while time.monotonic() < end:
        slicer.app.processEvents()
        time.sleep(0.01)


def wait_for(condition):
    end = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < end, "Waited too long"
        settle()
    settle()


def open_module(name):
    slicer.util.selectModule(name)
    settle()
    panel = slicer.util.getModuleWidget(name).panel
    assert panel, "Open one of the modules in this Slicer first, and install its packages"
    return panel


def press(button):
    assert button.enabled, f"{button.objectName} is disabled"
    button.click()
    settle()


def finish(panel, button, says=""):
    """Press a button, wait for its job, and check that the panel has nothing else to say."""
    press(button)
    wait_for(lambda: not panel.runner.busy)
    said = panel.job.messageLabel.text
    assert says in said if says else not said, said


def choose(box, value):
    assert box.enabled and box.findData(value) >= 0, f"{box.objectName} does not offer {value}"
    box.setCurrentIndex(box.findData(value))
    settle()


def type_in(edit, text):
    edit.clear()
    edit.insert(text)
    enter = qt.QKeyEvent(qt.QEvent.KeyPress, qt.Qt.Key_Return, qt.Qt.NoModifier)
    slicer.app.sendEvent(edit, enter)
    settle()


def cells(table):
    widget = table.widget
    return [
        [table.text(row, column) for column in range(widget.columnCount)]
        for row in range(widget.rowCount)
    ]


def click_row(table, name):
    row = [texts[0] for texts in cells(table)].index(name)
    table.widget.setCurrentCell(row, 0)
    table.widget.cellClicked(row, 0)
    settle()


def edit_cell(table, row, column, text):
    item = table.widget.item(row, column)
    assert item.flags() & qt.Qt.ItemIsEditable
    item.setText(text)
    settle()


@contextmanager
def answering(path):
    """Give a path to the file dialog that the block opens."""

    def answer():
        dialog = slicer.app.activeModalWidget()
        if dialog and dialog.inherits("QFileDialog"):
            dialog.findChild("QLineEdit", "fileNameEdit").text = str(path)
            dialog.accept()

    slicer.app.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
    timer = qt.QTimer()
    timer.connect("timeout()", answer)
    timer.start(100)
    try:
        yield
    finally:
        timer.stop()


def click_in_slice(position, drag_to=None):
    """Click in the Red view at a RAS position, or drag from there."""
    widget = slicer.app.layoutManager().sliceWidget("Red")
    to_screen = np.linalg.inv(slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS()))
    ends = [position, position if drag_to is None else drag_to]
    _mouse(widget.sliceView(), *((to_screen @ [*end, 1])[:2] for end in ends))


def click_in_3d(position, normal):
    """Turn the 3D view to face a point of a surface, and click on it."""
    view = slicer.app.layoutManager().threeDWidget("View1").threeDView()
    camera = view.cameraNode().GetCamera()
    distance = camera.GetDistance()
    camera.SetFocalPoint(position)
    camera.SetPosition(position + distance * normal)
    camera.SetViewUp(np.cross(normal, [0.3, 0.5, 0.8]))
    view.cameraNode().ResetClippingRange()
    view.forceRender()
    middle = np.array(view.renderWindow().GetSize()) / 2
    _mouse(view, middle, middle)


def _mouse(view, start, end):
    interactor = view.interactor()

    def move(position):
        interactor.SetEventPosition(*np.round(position).astype(int).tolist())
        interactor.MouseMoveEvent()
        view.forceRender()

    move(start + 1)
    move(start)
    interactor.LeftButtonPressEvent()
    for share in (0.5, 1) if np.any(start != end) else ():
        move(start + share * (end - start))
    interactor.LeftButtonReleaseEvent()
    settle()
