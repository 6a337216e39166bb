"""The planner's choice beside the better of the two methods, over a sweep of skews, masks and layouts.

Every case is C<M> = A B, where A and B are each a random half of one graph's entries.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from .. import inputs
from ..figures import Figure
from ..inputs import load, sample
from ..products import Product, derived
from ..programs import command
from ..settings import Settings
from ..timing import compare

GRAPHS = ["kron11", "kron13", "collab13", "urand14", "mesh15", "road18"]
REPEATS = 3
# The dot method takes a dot product for every position that a complemented mask allows.
MAX_POSITIONS = 1 << 24


def scattered(graph: csr_array, times: int, random: np.random.Generator) -> csr_array:
    density = min(times * graph.nnz / graph.shape[0] ** 2, 0.6)
    return scipy.sparse.random_array(graph.shape, density=density, rng=random, format="csr")


# Each mask is made from the graph, a function that gives the product, and random numbers.
MASKS: dict[str, Callable[[csr_array, Callable[[], csr_array], np.random.Generator], Any]] = {
    "a 32nd of the graph": lambda graph, _, random: sample(graph, 1 / 32, random),
    "the graph": lambda graph, _, __: graph,
    "an eighth of the product": lambda _, product, random: sample(product(), 1 / 8, random),
    "the product": lambda _, product, __: product(),
    "as many random entries": lambda graph, _, random: scattered(graph, 1, random),
    "8 times as many": lambda graph, _, random: scattered(graph, 8, random),
    "not the graph": lambda graph, _, __: graph,
    "not a bitmap 60% full": lambda graph, _, random: csr_array(random.random(graph.shape) < 0.6),
    "not a bitmap 99% full": lambda graph, _, random: csr_array(random.random(graph.shape) < 0.99),
}


def sweep(settings: Settings, name: str, job: str) -> Iterator[tuple[str, Product]]:
    seed = settings.seed_or(5)
    graph = inputs.graph(settings, name, seed)
    complement = job.startswith("not ")
    if complement and len(inputs.degrees(graph)) ** 2 > MAX_POSITIONS:
        return
    a = derived(settings, graph, "a", lambda whole: sample(whole, 0.5, np.random.default_rng([seed, 0])))
    b = derived(settings, graph, "b", lambda whole: sample(whole, 0.5, np.random.default_rng([seed, 1])))
    transposed = derived(settings, b, "transposed", lambda matrix: csr_array(matrix.T))

    def mask(whole: csr_array) -> Any:
        return MASKS[job](whole, lambda: load(a) @ load(b), np.random.default_rng([seed, 2]))

    by_row = Product(a, b, derived(settings, graph, job.replace(" ", "-"), mask), complement=complement)
    layouts = {"row": by_row, "column": replace(by_row, b=transposed, transpose_b=True)}
    for layout, (semiring, element) in itertools.product(layouts, [("plus_times", "f64"), ("plus_pair", "i64")]):
        case = f"{inputs.short_name(name)}, B by {layout}, {semiring}"
        yield case, replace(layouts[layout], semiring=semiring, type=element)


def run(settings: Settings) -> Iterator[Figure]:
    for job, graphs in settings.cases(dict.fromkeys(MASKS, GRAPHS)).items():
        for graph in graphs:
            for case, product in sweep(settings, graph, job):
                words = product.arguments()
                peers = [
                    ("the better method", command(settings, [*words, "--method", way])) for way in ("dot", "rowwise")
                ]
                yield from compare(settings, case, {job: command(settings, words)}, peers, repeats=REPEATS)
