"""What MkDocs adds to the plain files: the changelog as a page, and equations as MathML."""

from __future__ import annotations

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

_EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    changelog = Path(config.docs_dir).with_name("CHANGELOG.md").read_text("utf-8")
    files.append(File.generated(config, "changelog.md", content=changelog.replace("](docs/", "](")))
    return files


def on_page_content(content: str, **_: object) -> str:
    # Browsers set MathML themselves, so the site needs no script or font from another host.
    def mathml(match: re.Match[str]) -> str:
        return convert(html.unescape(match[2]), display="block" if match[1] == "div" else "inline")

    return _EQUATION.sub(mathml, content)
