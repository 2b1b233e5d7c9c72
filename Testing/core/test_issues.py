import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from ShapeCorrespondenceLib.core.catalogue import CATALOGUE
from ShapeCorrespondenceLib.core.issues import Issue
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.work import archive

ROOT = Path(__file__).parents[2]
STRAY = Issue.of("landmarks_stray", gap=np.float64(12), share=0.4, names=np.array(["{a}", "b"]))


def test_an_issue_is_the_same_once_stored(tmp_path):
    nested = Issue.of("no_template", subject="s1", cause=STRAY)
    archive.write(tmp_path / "a.npz", nested)
    assert {archive.read(tmp_path / "a.npz")} == {nested}
    assert "by up to 12 (40% of its radius): {a}, b." in str(nested)


def test_an_error_keeps_its_issue_between_processes():
    error = pickle.loads(pickle.dumps(ShapeCorrespondenceError(STRAY)))
    assert (error.code, str(error)) == ("landmarks_stray", STRAY.sentence())
    assert Issue.of_error(error) == STRAY
    assert ShapeCorrespondenceError("Mend it.").code is None


def test_no_panel_names_an_option_of_the_command_line():
    texts = [message.panel or message.text for message in CATALOGUE.values()]
    assert not [text for text in texts if isinstance(text, str) and re.search(r"--\w", text)]
    with pytest.raises(KeyError):
        Issue.of("no_such_code")


def test_the_manual_lists_the_codes_of_the_catalogue():
    manual = (ROOT / "docs/quality-flags.md").read_text(encoding="utf-8")
    tables = re.findall(r"^\| Code \|.*\n((?:\|.*\n)+)", manual, re.M)
    cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    assert sorted(re.findall(r"`([a-z_]+)`", " ".join(cells))) == sorted(CATALOGUE)
