import pytest

from ShapeCorrespondenceLib import Restoration, Settings, ShapeCorrespondenceError, read_settings

TEXT = 'method = "mrf"\n[restoration]\np = 1.5\n[confidence]\n"cúspide" = 0.5\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_settings_file_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "s.toml").write_text(TEXT, encoding=encoding, newline="\r\n")
    expected = Settings("mrf", confidence={"cúspide": 0.5}, restoration=Restoration(p=1.5))
    assert read_settings(tmp_path / "s.toml") == expected


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"pionts": 500}, "no setting called 'pionts'"),
        ({"points": 1.5}, "whole number"),
        ({"template": 7}, "text in quotes"),
        ({"restoration": {"p": 3}}, "from 1 to 2"),
        ({"restoration": {"alpha": float("nan")}}, "from 0 to 1"),
        ({"confidence": {"tip": 0}}, "confidence of tip"),
    ],
)
def test_a_bad_setting_is_refused_by_name(values, words):
    with pytest.raises(ShapeCorrespondenceError, match=words):
        Settings.from_dict(values)


def test_the_default_method_follows_the_kind_of_shape():
    assert [Settings().method_for(kind) for kind in ("contour", "surface")] == ["joint", "fitted"]
    with pytest.raises(ShapeCorrespondenceError, match="for contours"):
        Settings(method="mrf").method_for("contour")
