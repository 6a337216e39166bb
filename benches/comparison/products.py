"""The products that are timed. Their values are small whole numbers, so that sums are exact in any order."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from . import inputs
from .inputs import load, stored
from .settings import Settings

# The searches of the frontier product, and the entries that a top-k keeps in each row.
SEARCHES = 64
TOP = 10


@dataclass(frozen=True)
class Product:
    """The mask is structural."""

    a: Path
    b: Path
    mask: Path | None = None
    transpose_a: bool = False
    transpose_b: bool = False
    complement: bool = False
    semiring: str = "plus_times"
    type: str = "f64"
    top: int | None = None
    # Whether B is its own transpose, so that a peer may use either.
    symmetric_b: bool = False

    def arguments(self) -> list[object]:
        words: list[object] = ["mxm", self.a, self.b, "--semiring", self.semiring, "--type", self.type]
        words += ["--mask", self.mask, "--structural"] * (self.mask is not None)
        words += ["--transpose-a"] * self.transpose_a
        words += ["--transpose-b"] * self.transpose_b
        words += ["--complement"] * self.complement
        words += ["--top", self.top] * (self.top is not None)
        return words


def below(limit: int, count: int, stream: int) -> np.ndarray:
    """Numbers that are the same on every machine and version of NumPy: SplitMix64 of a counter, modulo `limit`."""
    drawn = np.empty(count, np.int64)
    # A block at a time, so that the passes stay in the cache.
    block = 1 << 16
    for first in range(0, count, block):
        bits = np.arange(first, min(first + block, count), dtype=np.uint64) + np.uint64(stream << 40)
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        drawn[first : first + block] = (bits ^ bits >> np.uint64(31)) % np.uint64(limit)
    return drawn


def with_random_values(matrix: csr_array, stream: int) -> csr_array:
    return csr_array((1.0 + below(7, matrix.nnz, stream), matrix.indices, matrix.indptr), shape=matrix.shape)


def derived(settings: Settings, source: Path, name: str, make: Callable[[csr_array], object]) -> Path:
    return stored(settings, f"{source.stem}.{name}.npz", lambda: make(load(source)))


def revalued(settings: Settings, graph: Path, stream: int = 101) -> Path:
    """The graph's pattern, with values that are not symmetric."""
    return derived(settings, graph, f"values{stream}", partial(with_random_values, stream=stream))


def symmetric(semiring: str, element: str, settings: Settings, name: str, seed: int) -> Product:
    """C<A> = A A', on the symmetric graph."""
    a = inputs.graph(settings, name, seed)
    return Product(a, a, a, transpose_b=True, semiring=semiring, type=element, symmetric_b=True)


def oriented(settings: Settings, name: str, seed: int) -> Product:
    """C<L> = L L', which counts each triangle once."""
    lower = inputs.oriented(settings, name, seed)
    return Product(lower, lower, lower, transpose_b=True, semiring="plus_pair", type="i64")


def sddmm(width: int, settings: Settings, name: str, seed: int) -> Product:
    """C<A> = D D', where D is full."""
    a = inputs.graph(settings, name, seed)
    rows = len(inputs.degrees(a))
    dense = stored(settings, f"dense{rows}x{width}.npy", lambda: inputs.dense_operand(rows, width))
    return Product(dense, dense, a, transpose_b=True, type="f32")


def distinct(settings: Settings, name: str, seed: int) -> Product:
    """C<M> = A B', of three matrices that have the graph's pattern and unrelated values."""
    graph = inputs.graph(settings, name, seed)
    return Product(revalued(settings, graph, 101), revalued(settings, graph, 102), graph, transpose_b=True)


def thinned(settings: Settings, name: str, seed: int) -> Product:
    """The distinct product, with another hundredth of the entries dropped from each of its matrices."""

    def thin(path: Path, stream: int) -> Path:
        random = np.random.default_rng(stream)
        return derived(
            settings, path, "thinned", lambda a: inputs.kept(a, random.integers(100, size=a.nnz, dtype=np.uint8) > 0)
        )

    whole = distinct(settings, name, seed)
    return replace(whole, a=thin(whole.a, 1), b=thin(whole.b, 2), mask=thin(inputs.graph(settings, name, seed), 5))


def unrelated(settings: Settings, name: str, seed: int) -> Product:
    """C<M> = A' B, of three graphs of one family from different seeds, all stored by row."""
    a, b, mask = (inputs.graph(settings, name, seed + k) for k in range(3))
    return Product(revalued(settings, a, 101), revalued(settings, b, 102), mask, transpose_a=True)


def unrelated_by_column(settings: Settings, name: str, seed: int) -> Product:
    by_row = unrelated(settings, name, seed)
    a, b, mask = (
        derived(settings, path, "by-column", csr_array.tocsc) for path in (by_row.a, by_row.b, by_row.mask) if path
    )
    return replace(by_row, a=a, b=b, mask=mask)


def directed(settings: Settings, name: str, seed: int) -> Product:
    """C<A> = A A, where A has a random half of the graph's entries."""

    def half(graph: csr_array) -> csr_array:
        return inputs.kept(with_random_values(graph, 101), below(2, graph.nnz, 104))

    a = derived(settings, inputs.graph(settings, name, seed), "half", half)
    return Product(a, a, a)


def frontier(settings: Settings, name: str, seed: int) -> Product:
    """C<!S> = F A, the third level of many searches at once. S has the levels so far."""

    def two_levels(a: csr_array) -> tuple[csr_array, csr_array]:
        connected = np.flatnonzero(np.diff(a.indptr))
        sources = connected[below(len(connected), SEARCHES, 105)]
        seen = level = csr_array((np.ones(SEARCHES), sources, np.arange(SEARCHES + 1)), shape=(SEARCHES, a.shape[0]))
        for _ in range(2):
            step = level @ a
            level = csr_array(step - step * (seen != 0))
            level.eliminate_zeros()
            seen = csr_array(seen + level)
        return level, seen

    graph = inputs.graph(settings, name, seed)
    level = derived(settings, graph, "level", lambda a: two_levels(a)[0])
    seen = derived(settings, graph, "seen", lambda a: two_levels(a)[1])
    return Product(level, graph, seen, complement=True)


def links(settings: Settings, name: str, seed: int) -> Product:
    """C<!A> = A A, the best new links for each vertex by common neighbours."""
    a = inputs.graph(settings, name, seed)
    return Product(a, a, a, complement=True, semiring="plus_pair", type="i32", top=TOP)


def square(settings: Settings, name: str, seed: int) -> Product:
    """C = A A."""
    a = revalued(settings, inputs.graph(settings, name, seed))
    return Product(a, a)


def scale_of(name: str) -> int:
    digits = re.search(r"\d+$", name)
    if digits is None:
        raise SystemExit(f"this job takes its size from a name such as kron18, and not {name}")
    return int(digits[0])


def names(settings: Settings, name: str, seed: int) -> Product:
    """C = X X', the best matches of each name. A name has 16 of 20,000 trigrams, the commonest in a tenth of them."""
    count = 1 << scale_of(name)

    def trigrams() -> csr_array:
        ranks = below(1 << 30, 16 * count, 64 * seed + 1) / (1 << 30)
        positions = np.repeat(np.arange(count, dtype=np.int32), 16), (20_000 * ranks**2).astype(np.int32)
        pattern = csr_array((np.ones(16 * count), positions), shape=(count, 20_000))
        return with_random_values(pattern, 101).astype(np.float32)

    x = stored(settings, f"names{scale_of(name)}-{seed}.npz", trigrams)
    return Product(x, x, transpose_b=True, type="f32", top=TOP)


def galerkin(settings: Settings, name: str, seed: int) -> Product:
    """C = A P, a 27-point stencil times a smoothed aggregation of 8 points to one."""
    scale = scale_of(name)

    def prolongation(a: csr_array) -> csr_array:
        side = 1 << (scale // 3)
        half = side // 2
        point = np.arange(a.shape[0], dtype=np.int32)
        coarse = point % side // 2 + half * (point // side % side // 2 + half * (point // side**2 // 2))
        return a @ csr_array((np.ones(len(point)), coarse, np.arange(len(point) + 1, dtype=np.int32)))

    a = revalued(settings, inputs.graph(settings, f"mesh{scale}", seed))
    return Product(a, derived(settings, a, "prolongation", prolongation))


MAKERS: dict[str, Callable[[Settings, str, int], Product]] = {
    "support": partial(symmetric, "plus_pair", "i64"),
    "weighted": partial(symmetric, "plus_times", "f64"),
    "tropical": partial(symmetric, "min_plus", "f64"),
    **{f"sddmm{width}": partial(sddmm, width) for width in (32, 64, 128)},
    **{make.__name__: make for make in (oriented, distinct, thinned, unrelated, unrelated_by_column, directed)},
    **{make.__name__: make for make in (frontier, links, square, names, galerkin)},
}


def products(settings: Settings, job: str, graphs: list[str], seed: int) -> dict[str, Product]:
    """The job's product on each graph. `--seed` outweighs `seed`."""
    return inputs.side_by_side(lambda name: MAKERS[job](settings, name, settings.seed_or(seed)), graphs)
