"""The graphs and arrays that jobs read. Each is made on first use, and kept in `--folder`."""

import re
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from .programs import run_json
from .settings import Settings, Skipped

# The graphs for a few cores, and those for a GPU.
SMALL = ["kron16", "urand18", "mesh18", "road20", "collab17"]
LARGE = ["kron20", "urand22", "mesh22", "road24", "collab20"]

Made = TypeVar("Made")


def written(settings: Settings, name: str, write: Callable[[Path], object]) -> Path:
    """A file appears whole or not at all, so an interrupted run leaves none that is cut short."""
    path = settings.folder / name
    if not path.exists():
        settings.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=settings.folder) as scratch:
            write(Path(scratch) / name)
            (Path(scratch) / name).replace(path)
    return path


def stored(settings: Settings, name: str, make: Callable[[], Any]) -> Path:
    """The name ends in .npy for a dense array, and in .npz for a sparse one."""

    def write(path: Path) -> None:
        array = make()
        if isinstance(array, np.ndarray):
            np.save(path, array)
        else:
            array.sort_indices()
            scipy.sparse.save_npz(path, array, compressed=False)

    return written(settings, name, write)


def load(path: Path) -> Any:
    return np.load(path) if path.suffix == ".npy" else csr_array(scipy.sparse.load_npz(path))


def side_by_side(make: Callable[[str], Made], names: Iterable[str]) -> dict[str, Made]:
    """Makes the inputs of a job on many threads, before any of them is timed. The keys are their short names."""
    with ThreadPoolExecutor() as pool:
        futures = {short_name(name): pool.submit(make, name) for name in names}
    return {name: future.result() for name, future in futures.items()}


def short_name(name: str) -> str:
    return Path(name).name.partition(".")[0]


def is_generated(name: str) -> bool:
    return re.fullmatch(r"(kron|urand|mesh|road|collab)\d+", name) is not None


def generated(settings: Settings, name: str, seed: int, options: list[str]) -> Path:
    def write(path: Path) -> None:
        run_json([settings.maskmul, "generate", name, "--seed", seed, *options, "-o", path, "--json"])

    return written(settings, f"{name}-{seed}{''.join(options)}.npz", write)


def graph(settings: Settings, name: str, seed: int) -> Path:
    """A symmetric matrix with no diagonal, in which A(i, j) = 1 + (i + j) % 7."""
    if is_generated(name):
        return generated(settings, name, seed, [])
    return stored(settings, f"{short_name(name)}.npz", lambda: imported(settings, name))


def imported(settings: Settings, name: str) -> csr_array:
    """The graph of a file, or of one in `--data`, without the ids that it does not use."""
    files = [Path(name)] if Path(name).is_file() else []
    files += settings.data.glob(f"graphs/{short_name(name)}.*") if settings.data else []
    if not files:
        raise Skipped(f"{name} is no generated graph, no file, and not in graphs/ of --data or MASKMUL_TEST_DATA")
    with tempfile.TemporaryDirectory() as scratch:
        converted = Path(scratch) / "graph.npz"
        run_json([settings.maskmul, "convert", files[0], converted, "--json"])
        listed = load(converted).tocoo()
    ids, ends = np.unique(np.concatenate([listed.row, listed.col]), return_inverse=True)
    ends = ends.reshape(2, -1)
    ends = ends[:, ends[0] != ends[1]]
    rows, cols = np.unique(np.hstack([ends, ends[::-1]]), axis=1).astype(np.int32)
    return csr_array((1.0 + (rows + cols) % 7, (rows, cols)), shape=(len(ids), len(ids)))


def oriented(settings: Settings, name: str, seed: int) -> Path:
    """The graph renumbered by ascending degree, with each edge once, from its lower end to its higher."""
    if is_generated(name):
        return generated(settings, name, seed, ["--oriented"])

    def make() -> csr_array:
        matrix = load(graph(settings, name, seed))
        order = np.argsort(np.diff(matrix.indptr), kind="stable")
        return csr_array(scipy.sparse.triu(matrix[order][:, order]))

    return stored(settings, f"{short_name(name)}--oriented.npz", make)


def kept(matrix: csr_array, is_kept: np.ndarray) -> csr_array:
    """The entries for which `is_kept` holds. No value may be zero."""
    part = matrix.copy()
    part.data *= is_kept
    part.eliminate_zeros()
    return part


def sample(matrix: csr_array, share: float, random: np.random.Generator) -> csr_array:
    return kept(matrix, random.random(matrix.nnz) < share)


def dense_operand(rows: int, width: int) -> np.ndarray:
    """D(i, k) = (i + 3k) % 5, in f32."""
    period = ((np.arange(5)[:, None] + 3 * np.arange(width)) % 5).astype(np.float32)
    return np.tile(period, (rows // 5 + 1, 1))[:rows]


def degrees(path: Path) -> np.ndarray:
    with np.load(path) as archive:
        return np.diff(archive["indptr"])


def spaced_vertices(path: Path, count: int) -> list[int]:
    """Vertices that are evenly spaced among those of at least the mean degree."""
    counts = degrees(path)
    high = np.flatnonzero(counts >= counts.mean())
    return [int(high[(2 * k + 1) * len(high) // (2 * count)]) for k in range(count)]
