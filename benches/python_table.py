#!/usr/bin/env python3
"""Prints the Python tables of docs/performance.md, beside SciPy, sparse_dot_topn, NetworkX and the Rust engine.

It needs `pip install ./python networkx sparse_dot_topn`. `--peers` is the folder with products.py, which makes the
products. Every time is the median of warm runs, taken in turn, and a result that differs stops the script.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import maskmul
import networkx as nx
import numpy as np
import scipy.sparse
from jobs import geometric_mean, print_row, run_json
from maskmul.networkx import convert_from_nx
from products_table import make_case
from sparse_dot_topn import sp_matmul_topn

PRODUCTS = (
    "square:mesh16 square:kron13 square:collab14 square:urand15 square:road20 names:15 "
    "distinct:kron14 distinct:urand16 distinct:mesh17 distinct:road20 distinct:collab14 "
    "directed:kron14 directed:urand17 directed:mesh18 directed:road20 directed:collab15"
)
ENGINE = maskmul.Engine("cpu")


def timed(call: Callable[[], Any], runs: int) -> tuple[float, Any]:
    """The median time in seconds, and the result."""
    times = []
    for _ in range(runs):
        result = None
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def time_product(binary: str, arguments: list[str]) -> tuple[float, float, float]:
    """The seconds of `maskmul.mxm`, of its peer, and of the command line's product on resident operands."""
    loaded = {word: scipy.sparse.csr_array(scipy.sparse.load_npz(word)) for word in arguments if word.endswith(".npz")}
    a, b = loaded[arguments[1]], loaded[arguments[2]]
    b = b.T if "--transpose-b" in arguments else b
    mask = loaded[arguments[arguments.index("--mask") + 1]] if "--mask" in arguments else None
    top = int(arguments[arguments.index("--top") + 1]) if "--top" in arguments else None

    def peer() -> Any:
        if top is not None:
            left, right = scipy.sparse.csr_matrix(a), scipy.sparse.csr_matrix(b)
            return sp_matmul_topn(left, right, top_n=top, n_threads=len(os.sched_getaffinity(0)))
        return a @ b if mask is None else (a @ b).multiply(mask.astype(bool))

    own_seconds, own = timed(lambda: maskmul.mxm(a, b, mask=mask, top=top, engine=ENGINE), 7)
    peer_seconds, theirs = timed(peer, 3)
    if own.nnz != theirs.nnz or not np.isclose(own.sum(dtype=float), theirs.sum(dtype=float)):
        raise SystemExit(f"{arguments} differs")
    return (
        own_seconds,
        peer_seconds,
        run_json([binary, *arguments, "--backend", "cpu", "--repeat", "7", "--json"])["seconds"],
    )


def products(args: argparse.Namespace) -> None:
    print_row(["Case", "`maskmul.mxm`, ms", "Peer, ms", "Over Rust"], header=True)
    ratios: dict[str, list[float]] = {}
    for case in args.cases.split():
        own, peer, rust = time_product(args.maskmul, make_case(args.peers, args.folder, case, args.seed))
        ratios.setdefault(case.split(":")[0], []).append(peer / own)
        print_row([case, f"{own * 1e3:.3g}", f"{peer * 1e3:.4g} ({peer / own:.1f}x)", f"{own / rust:.2f}"])
    print(*(f"{kind}: {geometric_mean(of_kind):.1f}x" for kind, of_kind in ratios.items()))


def tiny() -> None:
    a = scipy.sparse.csr_array([[0.0, 2.0, 9.0], [0.0, 0.0, 3.0], [4.0, 0.0, 0.0]])
    resident = maskmul.Matrix(a)
    calls: dict[str, Callable[[], Any]] = {
        "maskmul.mxm(a, a, mask=a)": lambda: maskmul.mxm(a, a, mask=a),
        "a.mxm(a).eval()": lambda: resident.mxm(resident).eval(),
        "SciPy's a @ a": lambda: a @ a,
    }
    for name, call in calls.items():
        print(f"{name}: {timed(call, 5000)[0] * 1e6:.1f} us")


def graphs(args: argparse.Namespace) -> None:
    jobs: dict[str, Callable[..., Any]] = {
        "triangles": nx.triangles,
        "k_truss": lambda graph, **options: nx.k_truss(graph, args.truss, **options),
        "betweenness": nx.betweenness_centrality,
    }
    print_row(["Graph", "Job", "Converted, ms", "First call, ms", "NetworkX, ms"], header=True)
    for path in args.graphs:
        graph = nx.Graph(
            zip(*(ends.tolist() for ends in maskmul.Graph.read(path).adjacency.to_coordinates()[:2]), strict=True)
        )
        converted = convert_from_nx(graph)
        for name, job in jobs.items():
            if name == "betweenness" and len(graph) * graph.number_of_edges() > args.betweenness_limit:
                continue
            graph.__networkx_cache__.clear()
            first, _ = timed(lambda: job(graph, backend="maskmul"), 1)  # noqa: B023
            own_seconds, own = timed(lambda: job(converted), 3)  # noqa: B023
            peer_seconds, theirs = timed(lambda: job(graph), 1)  # noqa: B023
            if name == "k_truss":
                agree = nx.utils.graphs_equal(own, theirs)
            else:
                agree = np.allclose([own[node] for node in graph], [theirs[node] for node in graph])
            if not agree:
                raise SystemExit(f"{name} on {path} differs")
            peer = f"{peer_seconds * 1e3:.0f} ({peer_seconds / own_seconds:.0f}x)"
            print_row([path.name.split(".")[0], name, f"{own_seconds * 1e3:.3g}", f"{first * 1e3:.0f}", peer])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept")
    parser.add_argument("graphs", nargs="*", type=Path, help="files of graphs for the NetworkX table")
    parser.add_argument("--peers", type=Path, default=Path("shared/peers"))
    parser.add_argument("--cases", default=PRODUCTS, help="as products.py names them")
    parser.add_argument("--truss", type=int, default=5)
    parser.add_argument("--betweenness-limit", type=float, default=4e8, help="the most vertices times edges")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args()
    tiny()
    products(args)
    graphs(args)


if __name__ == "__main__":
    main()
