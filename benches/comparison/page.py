"""Redraws the tables of docs/performance.md and docs/benchmarks.md, and docs/ratios.svg, from benches/results.json.

A table stands between `<!-- SECTION -->` and `<!-- end -->`. The rest of a page is written by hand.
"""

import re

from . import chart, figures, summary, tables
from .settings import ROOT

RESULTS = ROOT / "benches/results.json"
PAGES = [ROOT / "docs/performance.md", ROOT / "docs/benchmarks.md"]
CHART = ROOT / "docs/ratios.svg"


def redraw() -> None:
    results = figures.load(RESULTS)
    lines = summary.lines(results)

    def redrawn(block: re.Match[str]) -> str:
        name = block[1]
        table = summary.table(lines) if name == "summary" else tables.of_section(name, results)
        return f"<!-- {name} -->\n{table}\n<!-- end -->"

    for page in PAGES:
        page.write_text(re.sub(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", redrawn, page.read_text(), flags=re.DOTALL))
    CHART.write_text(chart.svg(lines))
