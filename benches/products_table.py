#!/usr/bin/env python3
"""Prints a table of row-wise products as applications have them, running maskmul and its CPU peer in turn.

`--peers` is the folder with products.py, which makes the cases, and products_peer.py, which times SuiteSparse:GraphBLAS
or sparse_dot_topn. Where the peer's package is missing, or with --no-peer, its column is left empty. Every time is the
median of warm runs. A case whose entries or sums differ stops the script.
"""

import argparse
import json
import math
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from jobs import Report, geometric_mean, print_row, run_json

CASES = (
    "frontier:kron17 frontier:urand20 links:collab15 links:kron14 names:16 galerkin:19 "
    "square:mesh18 square:kron13 square:collab14 square:urand15 square:road20"
)


def make_case(peers: Path, folder: Path, case: str, seed: int) -> list[str]:
    """The arguments of a case, whose operands are written to `folder` unless they are there already."""
    note = folder / f"{case.replace(':', '-')}-{seed}.json"
    if not note.exists():
        made = run_json([sys.executable, str(peers / "products.py"), str(folder), case, "--seed", str(seed)])
        note.write_text(json.dumps(made["arguments"]))
    return json.loads(note.read_text())


def run_peer(peers: Path, arguments: list[str]) -> Report | None:
    """The peer's report, or None if its package is not installed."""
    command = [sys.executable, str(peers / "products_peer.py"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        return json.loads(done.stdout)
    if "ModuleNotFoundError" in done.stderr:
        return None
    raise SystemExit(done.stderr)


def check(case: str, own: Report, other: Report) -> None:
    """The peer of a masked top-k computes the whole product, and so reports no entries or sum."""
    if "sum" in other and not (own["entries"] == other["entries"] and math.isclose(own["sum"], other["sum"])):
        raise SystemExit(f"{case} differs: {own} {other}")


def milliseconds(report: Report) -> str:
    return f"{report['seconds'] * 1e3:.4g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept")
    parser.add_argument("cases", nargs="*", default=CASES.split(), help="as products.py names them")
    parser.add_argument("--peers", type=Path, default=Path("shared/peers"))
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--baseline", help="another maskmul binary to compare with")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--repeat", default="3")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args()
    options = ["--backend", args.backend, "--repeat", args.repeat, "--json"]

    # For the peer and for the baseline, the ratios of each kind of case.
    ratios: dict[str, dict[str, list[float]]] = {"peer": defaultdict(list), "baseline": defaultdict(list)}
    print_row(["Case", "Entries", "maskmul, ms", "Peak MB", "Peer, ms", "Baseline, ms"], header=True)
    for case in args.cases:
        arguments = make_case(args.peers, args.folder, case, args.seed)
        own = run_json([args.maskmul, *arguments, *options])
        others = {
            "peer": None if args.no_peer else run_peer(args.peers, arguments),
            "baseline": run_json([args.baseline, *arguments, *options]) if args.baseline else None,
        }
        cells = [case, own["entries"], milliseconds(own), own["peak_bytes"] >> 20]
        for name, other in others.items():
            if other is None:
                cells.append("")
                continue
            check(case, own, other)
            ratio = other["seconds"] / own["seconds"]
            ratios[name][case.split(":")[0]].append(ratio)
            cells.append(f"{milliseconds(other)} ({ratio:.2f}x)")
        print_row(cells)

    means = []
    for by_kind in ratios.values():
        of_kinds = [geometric_mean(of_kind) for of_kind in by_kind.values()]
        means.append(f"**{geometric_mean(of_kinds):.2f}x**" if of_kinds else "")
    print_row(["Geometric mean of the kinds", "", "", "", *means])


if __name__ == "__main__":
    main()
