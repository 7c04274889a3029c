"""The blocks of code in the README and in docs/."""

import re

from harness.system import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
USUAL_PORT = "4010"


def blocks(language: str) -> dict[str, str]:
    """Each block in `language`, by its page and line."""
    found = {}
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if block[1] == language:
                line = text.count("\n", 0, block.start()) + 1
                found[f"{page.name}:{line}"] = block[2]
    assert found
    return found
