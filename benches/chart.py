#!/usr/bin/env python3
"""Draws docs/ratios.svg from the bold means in the tables of docs/performance.md."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

DOCS = Path(__file__).parent.parent / "docs"
# Pixels: the place of 1x, the length of a doubling, and the height of a row.
ONE, DOUBLING, ROW = 230, 90, 17


def means() -> list[tuple[str, float | None]]:
    """Each mean with its job, after its section's heading."""
    rows: list[tuple[str, float | None]] = []
    for section in re.split(r"^#+ ", (DOCS / "performance.md").read_text(), flags=re.MULTILINE):
        found = re.findall(r"^\| (\w+) \|.*\*\*([\d.]+)x\*\*", section, flags=re.MULTILINE)
        if found:
            rows += [(section.splitlines()[0], None), *((job, float(ratio)) for job, ratio in found)]
    return rows


def main() -> None:
    rows = means()
    height = ROW * (len(rows) + 2)
    svg = ElementTree.Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "width": "640", "height": str(height)})
    svg.set("style", "font: 12px sans-serif; background: white")

    def add(tag: str, text: str | None = None, **attributes: object) -> None:
        ElementTree.SubElement(svg, tag, {name: str(value) for name, value in attributes.items()}).text = text

    for power in range(5):
        x = ONE + power * DOUBLING
        add("rect", x=x, y=ROW, width=1, height=height - ROW, fill="#ccc")
        add("text", f"{2**power}x", x=x - 6, y=ROW - 4)
    for row, (name, ratio) in enumerate(rows, start=2):
        y = row * ROW
        if ratio is None:
            add("text", name, x=8, y=y, style="font-weight: bold")
            continue
        end = round(ONE + DOUBLING * math.log2(ratio))
        add("text", name, x=24, y=y)
        add("rect", x=min(ONE, end), y=y - 11, width=abs(end - ONE), height=13, fill="#2a6fb0")
        add("text", f"{ratio:g}x", x=max(ONE, end) + 4, y=y)
    ElementTree.ElementTree(svg).write(DOCS / "ratios.svg")


if __name__ == "__main__":
    main()
