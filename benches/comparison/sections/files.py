"""A whole `maskmul info` or `convert` process on 6 million entries, beside one call of SciPy's `mmread` or `mmwrite`.

Where a file has another format, SciPy reads the same entries as Matrix Market.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from ..figures import Figure
from ..inputs import load, stored, written
from ..peers.scipy_products import checksum
from ..programs import maskmul
from ..settings import Settings
from ..timing import compare, in_process

ENTRIES = 6_000_000
SIZE = ENTRIES // 16
# Each file that maskmul reads, and the one that SciPy does.
READS = {
    "scattered.mtx": "scattered.mtx",
    "sorted.mtx": "sorted.mtx",
    "pattern.mtx": "pattern.mtx",
    "edges.txt": "scattered.mtx",
    "dimacs.gr": "sorted.mtx",
    "metis.graph": "graph.mtx",
    "graph.adjlist": "graph.mtx",
}


@cache
def scattered() -> scipy.sparse.coo_array:
    random = np.random.default_rng(1)
    return scipy.sparse.coo_array((random.random(ENTRIES), random.integers(SIZE, size=(2, ENTRIES))), (SIZE, SIZE))


def graph() -> scipy.sparse.csr_array:
    upper = scipy.sparse.triu(scattered(), k=1)
    return scipy.sparse.csr_array(upper + upper.T)


def write_entries(path: Path, head: str, before: bytes, market: Path) -> None:
    """Writes the entry lines of a Matrix Market file under another head, each with something before it."""
    body = market.read_bytes().split(b"\n", 3)[3]
    path.write_bytes(head.encode() + before + body[:-1].replace(b"\n", b"\n" + before) + b"\n")


def write_rows(path: Path, is_metis: bool) -> None:
    """Writes each vertex's neighbours on a line, counted from 1. An adjacency list starts it with the vertex."""
    matrix = graph()
    with path.open("w") as file:
        if is_metis:
            print(SIZE, matrix.nnz // 2, file=file)
        for row, columns in enumerate(np.split(matrix.indices + 1, matrix.indptr[1:-1]), start=1):
            print(*[row] * (not is_metis), *columns.tolist(), file=file)


def file(settings: Settings, name: str) -> Path:
    writers = {
        "scattered.mtx": lambda path: scipy.io.mmwrite(path, scattered()),
        "sorted.mtx": lambda path: scipy.io.mmwrite(path, scattered().tocsr()),
        "pattern.mtx": lambda path: scipy.io.mmwrite(path, scattered(), field="pattern"),
        "graph.mtx": lambda path: scipy.io.mmwrite(path, graph(), field="pattern", symmetry="general"),
        "edges.txt": lambda path: write_entries(path, "", b"", file(settings, "scattered.mtx")),
        "dimacs.gr": lambda path: write_entries(
            path, f"p sp {SIZE} {scattered().tocsr().nnz}\n", b"a ", file(settings, "sorted.mtx")
        ),
        "metis.graph": lambda path: write_rows(path, is_metis=True),
        "graph.adjlist": lambda path: write_rows(path, is_metis=False),
    }
    return written(settings, name, writers[name])


def read_with_scipy(path: Path) -> Any:
    return scipy.io.mmread(path).tocsr()


def run(settings: Settings) -> Iterator[Figure]:
    if settings.chosen(["read"]):
        for name, market in READS.items():
            info = partial(maskmul, settings, ["info", file(settings, name)])
            own = in_process(info, lambda report: {"sum": report["sum"], "entries": report["entries"]})
            peer = in_process(partial(read_with_scipy, file(settings, market)), checksum)
            yield from compare(settings, name, {"read": own}, [("SciPy", peer)])
    if settings.chosen(["write"]):
        archive = stored(settings, "matrix.npz", lambda: scattered().tocsr())
        target = settings.folder / "written.mtx"
        jobs: list[Callable[[], object]] = [
            partial(maskmul, settings, ["convert", archive, target]),
            lambda: scipy.io.mmwrite(target, load(archive)),
        ]
        own, peer = (in_process(job, lambda _: checksum(read_with_scipy(target))) for job in jobs)
        yield from compare(settings, ".npz to .mtx", {"write": own}, [("SciPy", peer)])
