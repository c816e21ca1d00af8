"""The project's Markdown, and its fenced blocks."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for path in ROOT.glob(pattern)
)

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks_of(page):
    return [Block(*found) for found in _FENCED.findall(text_of(page))]


def prose_of(page):
    return _FENCED.sub("", text_of(page))
