#!/usr/bin/env python3
"""Times maskmul beside its peers, and prints the tables of docs/performance.md and docs/benchmarks.md.

With no section it runs them all, and says which it skips. It needs NumPy and SciPy, and for the other peers:

    pip install suitesparse-graphblas sparse_dot_topn networkit igraph networkx ./python
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from comparison import figures, machine, page, summary, tables
from comparison.figures import Figure
from comparison.sections import SECTIONS
from comparison.settings import ROOT, Settings, Skipped


def comma_list(text: str) -> list[str]:
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:16}{section.title}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"sections:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION")
    add("--jobs", type=comma_list, help="only these jobs of the sections")
    add("--graphs", type=comma_list, help="other inputs: names such as kron18, files, or graphs in --data")
    add("--seed", type=int, help="generate other graphs, for which nothing is recorded")
    add("--threads", type=int, default=machine.cores())
    add("--turns", type=int, default=2, help="how often each side has its turn")
    add("--maskmul", type=Path, default=ROOT / "target/release/maskmul", help="the binary")
    add("--benches", type=Path, help="a folder with the programs changing, graphs and operations; or Cargo builds them")
    add("--gap", type=Path, help="the folder with the programs of the GAP Benchmark Suite")
    add("--data", type=Path, default=os.environ.get("MASKMUL_TEST_DATA"), help="a folder with real graphs in graphs/")
    add("--folder", type=Path, default=ROOT / "target/compare", help="where the generated inputs are kept")
    add("--save", type=Path, metavar="JSON", help="add the figures to this file, in place of those of the same cases")
    add("--load", type=Path, metavar="JSON", nargs="+", help="take the figures from these files, and time nothing")
    add("--page", action="store_true", help=f"save in {page.RESULTS.name}, and redraw the docs' tables and their chart")
    args = parser.parse_intermixed_args()
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"there is no section called {unknown[0]}; --help lists them")
    if not args.load and not args.maskmul.is_file():
        parser.error(f"{args.maskmul} is missing; run `cargo build --release`, or name the binary with --maskmul")
    if args.turns < 1 or args.threads < 1:
        parser.error("--turns and --threads are at least 1")
    return args


def run_section(name: str, settings: Settings, files: list[Path]) -> list[Figure]:
    """Each figure is saved at once, so that an interrupted run keeps what it has."""
    section = SECTIONS[name]
    settings = replace(settings, backend=section.backend, threads=section.threads or settings.threads)
    found = []
    try:
        processor = machine.processor(settings)
        for figure in section.run(settings):
            figure = replace(figure, section=name, processor=processor)
            print(f"{name}: {figure.job} on {figure.input}: {tables.cell(figure)}", file=sys.stderr)
            found.append(figure)
            for path in files:
                figures.add_to(path, [figure])
    except Skipped as reason:
        print(f"Skipped {'the rest of ' * bool(found)}{name}: {reason}.\n", flush=True)
    return found


def print_section(name: str, found: list[Figure]) -> None:
    if table := tables.of_section(name, found):
        print(f"### {SECTIONS[name].title}\n\n{table}\n", flush=True)


def main() -> None:
    args = parse_arguments()
    files = [args.save] * bool(args.save) + [page.RESULTS] * args.page
    found: list[Figure] = []
    if args.load:
        loaded = figures.merged(figure for path in args.load for figure in figures.load(path))
        found = [figure for figure in loaded if figure.section in (args.sections or SECTIONS)]
        for path in files:
            figures.add_to(path, found)
        for name in SECTIONS:
            print_section(name, found)
    else:
        settings = Settings.from_arguments(args)
        print(f"{machine.description(settings)}\n", flush=True)
        for name in args.sections or SECTIONS:
            found += run_section(name, settings, files)
            print_section(name, found)
    if table := summary.table(summary.lines(found)):
        print(f"### Summary\n\n{table}")
    if args.page:
        page.redraw()


if __name__ == "__main__":
    main()
