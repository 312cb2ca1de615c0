"""The code blocks of the README and the manual. As a program, it prints one: manual.py PAGE HEADING LANGUAGE"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
HEADING_OR_BLOCK = re.compile(r"^#+ (?P<heading>[^\n]*)|^```(?P<language>\w*)\n(?P<code>.*?)^```$", re.M | re.S)


@dataclass
class Block:
    heading: str
    language: str
    line: int
    code: str


def headings_of(page):
    return [match["heading"] for match in HEADING_OR_BLOCK.finditer(page.read_text()) if match["heading"]]


def blocks_of(page, *languages):
    """Those in one of `languages`, or all."""
    text, heading, blocks = page.read_text(), "", []
    for match in HEADING_OR_BLOCK.finditer(text):
        if match["heading"]:
            heading = match["heading"]
        elif not languages or match["language"] in languages:
            blocks.append(Block(heading, match["language"], text.count("\n", 0, match.start()) + 2, match["code"]))
    return blocks


if __name__ == "__main__":
    _, page, heading, language = sys.argv
    (block,) = (block for block in blocks_of(REPOSITORY / "docs" / page, language) if block.heading == heading)
    print(block.code, end="")
