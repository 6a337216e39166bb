"""Draws the summary: a bar from 1x to each job's mean ratio, and a dot at its worst, on a logarithmic axis."""

import math
from xml.etree import ElementTree

from .summary import Line
from .tables import ratio_text

# In pixels: the room for the labels, the length of a doubling, and the height of a row.
LABELS = 330
DOUBLING = 44
ROW = 17
WIN = "#7fb2e0"
LOSS = "#c0392b"


def svg(lines: list[Line]) -> str:
    lowest = math.floor(math.log2(min(1, *(line.worst for line in lines))))
    highest = math.ceil(math.log2(max(2, *(line.mean for line in lines))))
    processors = list(dict.fromkeys(line.processor for line in lines))

    def place(ratio: float) -> int:
        return round(LABELS + DOUBLING * (math.log2(ratio) - lowest))

    width = place(2**highest) + DOUBLING
    height = ROW * (len(lines) + len(processors) + 4)
    size = {"width": str(width), "height": str(height)}
    root = ElementTree.Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **size, "style": "font: 12px sans-serif"})

    def add(tag: str, text: str | None = None, **attributes: object) -> None:
        ElementTree.SubElement(root, tag, {name: str(value) for name, value in attributes.items()}).text = text

    add("rect", **size, text=None, fill="white")
    add(
        "text",
        "The best peer's time over maskmul's. A bar is the mean, a dot the worst case, and red a loss.",
        x=8,
        y=ROW,
    )
    for power in range(lowest, highest + 1):
        x = place(2**power)
        add("rect", x=x, y=2 * ROW + 4, width=1, height=height - 3 * ROW, fill="#ddd" if power else "black")
        add("text", f"{2**power}x" if power >= 0 else f"1/{2**-power}", x=x, y=2 * ROW, style="text-anchor: middle")
    y = 2 * ROW
    for processor in processors:
        y += ROW
        add("text", f"On {processor}", x=8, y=y, style="font-weight: bold")
        for line in (line for line in lines if line.processor == processor):
            y += ROW
            left, right = sorted([place(1), place(line.mean)])
            add("text", line.job, x=20, y=y)
            add("rect", x=left, y=y - 11, width=right - left, height=13, fill=WIN if line.mean >= 1 else "#eeb0a8")
            add("circle", cx=place(line.worst), cy=y - 4, r=3, fill="black" if line.worst >= 1 else LOSS)
            add("text", ratio_text(line.mean), x=right + 6, y=y)
    ElementTree.indent(root, space="")
    return ElementTree.tostring(root, encoding="unicode") + "\n"
