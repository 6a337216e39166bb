#!/usr/bin/env python3
"""Prints how the planner's choice compares with each method, over a sweep of skews, masks and formats.

It needs `pip install scipy`. Every case is C<M> = A B, where A and B are a random half each of one graph's arcs. The
last column is the time of the choice over that of the better method. Results that differ stop the script.
"""

import argparse
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse
from jobs import Jobs, geometric_mean, print_row, run_json
from scipy.sparse import csr_array

# The dot method takes a dot product for every position that a complemented mask allows.
MAX_POSITIONS = 1 << 24


def sample(matrix: csr_array, share: float, random: np.random.Generator) -> csr_array:
    kept = matrix.copy()
    kept.data *= random.random(kept.nnz) < share
    kept.eliminate_zeros()
    return kept


def masks(
    graph: csr_array, product: csr_array, random: np.random.Generator
) -> Iterator[tuple[str, csr_array, list[str]]]:
    """Each has a name, and the options that go with it."""
    yield "1/32 of the graph", sample(graph, 1 / 32, random), []
    yield "the graph", graph, []
    yield "1/8 of the product", sample(product, 1 / 8, random), []
    yield "the product", product, []
    for times in (1, 8):
        density = min(times * graph.nnz / graph.shape[0] ** 2, 0.6)
        scattered = scipy.sparse.random_array(graph.shape, density=density, rng=random, format="csr")
        yield f"random, {times}x the graph", scattered, []
    if graph.shape[0] ** 2 <= MAX_POSITIONS:
        yield "not the graph", graph, ["--complement"]
        for density in (0.6, 0.99):
            bitmap = csr_array(random.random(graph.shape) < density)
            yield f"not a bitmap, {density:.0%} full", bitmap, ["--complement"]


def time_methods(command: list[str]) -> list[float]:
    """The seconds of the dot method, the row-wise one and the planner's choice. A loss may be noise, so a case that
    shows one is run again, and each method's best time counts."""
    best = [math.inf] * 3
    for _ in range(3):
        reports = [run_json([*command, *method]) for method in (["--method", "dot"], ["--method", "rowwise"], [])]
        if len({(report["entries"], report["sum"]) for report in reports}) > 1:
            raise SystemExit(f"the methods differ on {' '.join(command)}: {reports}")
        best = [min(seconds, report["seconds"]) for seconds, report in zip(best, reports, strict=True)]
        if best[2] < 1.2 * min(best[:2]):
            break
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("folder", type=Path, help="where inputs are kept")
    parser.add_argument("--graphs", default="kron11,kron13,collab13,urand14,mesh15,road18")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    jobs = Jobs(args.maskmul, args.folder, [], args.seed)
    random = np.random.default_rng(args.seed)
    options = ["--structural", "--backend", args.backend, "--threads", args.threads, "--repeat", "3", "--json"]

    def save(name: str, matrix: csr_array) -> str:
        scipy.sparse.save_npz(path := args.folder / f"{name}.npz", matrix.sorted_indices(), compressed=False)
        return str(path)

    losses = []
    print_row(["Graph", "Mask", "B", "Semiring", "Dot, ms", "Row-wise, ms", "Chosen, ms", "Loss"], header=True)
    for name in args.graphs.split(","):
        graph = csr_array(scipy.sparse.load_npz(jobs.graph(name)))
        a, b = sample(graph, 0.5, random), sample(graph, 0.5, random)
        a_path = save("a", a)
        layouts = {"by row": [save("b", b)], "by column": [save("bt", csr_array(b.T)), "--transpose-b"]}
        for mask_name, mask, mask_options in masks(graph, a @ b, random):
            mask_path = save("mask", mask)
            for layout, semiring in itertools.product(layouts, ["plus_times", "plus_pair"]):
                command = [args.maskmul, "mxm", a_path, *layouts[layout], "--mask", mask_path, *mask_options, *options]
                dot, row_wise, chosen = time_methods([*command, "--semiring", semiring])
                losses.append(chosen / min(dot, row_wise))
                times = [f"{seconds * 1e3:.3g}" for seconds in (dot, row_wise, chosen)]
                print_row([name, mask_name, layout, semiring, *times, f"{losses[-1]:.2f}"])
    print(f"\n{len(losses)} cases: a mean loss of {geometric_mean(losses):.2f}, and at most {max(losses):.2f}")


if __name__ == "__main__":
    main()
