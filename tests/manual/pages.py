"""The manual's pages, and what they contain."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"^(<!-- not run[^\n]*\n)?```(\w+)\n(.*?)^```", re.M | re.S)


def read(page):
    return (ROOT / page).read_text("utf-8")


def examples(page):
    """Return each fenced block's language and text, bar those after a `not run` comment."""
    return [block[1:] for block in _BLOCK.findall(read(page)) if not block[0]]
