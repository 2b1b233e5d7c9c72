"""The manual's lists are complete. `mkdocs build` checks its anchors and its menu."""

import re
import runpy

import ShapeCorrespondenceLib
from Testing.helpers import ROOT

DOCS = ROOT / "docs"


def test_the_api_page_lists_every_public_name():
    listed = re.findall(r"^::: \w+\.(\w+)$", (DOCS / "api.md").read_text("utf-8"), re.M)
    assert sorted(listed) == ShapeCorrespondenceLib.__all__


def test_the_first_page_links_to_every_other():
    linked = set(re.findall(r"\]\(([\w-]+\.md)", (DOCS / "index.md").read_text("utf-8")))
    assert linked == {page.name for page in DOCS.glob("*.md")} - {"index.md"}


def test_every_picture_of_the_methods_can_be_redrawn():
    script = runpy.run_path(str(DOCS / "tools" / "pictures.py"))
    names = {path.stem.removeprefix("methods-") for path in (DOCS / "images").glob("methods-*")}
    assert names and names <= script.keys()
