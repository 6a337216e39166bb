"""Normalising, softmax, argmax and squares of 2^24 values of f32, through benches/operations.rs, beside NumPy.

The sparse matrix has rows of 16, and the full one rows of 4,096. NumPy has one thread. It works on the CSR arrays
directly, which is quicker than SciPy's own operators.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy.special
from scipy.sparse import csr_array

from ..figures import Figure
from ..inputs import load, stored
from ..programs import bench_job
from ..settings import Settings
from ..timing import compare, in_process

ROWS = 1 << 20
ROW_LENGTH = 16
FULL_SIZE = 1 << 12

Jobs = dict[str, Callable[[], np.ndarray]]


def sparse_matrix() -> csr_array:
    """Each row has an entry in each of 16 equal ranges of the columns."""
    random = np.random.default_rng(1)
    width = ROWS // ROW_LENGTH
    columns = (np.arange(ROW_LENGTH) * width + random.integers(width, size=(ROWS, ROW_LENGTH))).ravel()
    offsets = np.arange(ROWS + 1, dtype=np.int32) * ROW_LENGTH
    return csr_array((random.random(columns.size, np.float32), columns.astype(np.int32), offsets), (ROWS, ROWS))


def full_matrix() -> np.ndarray:
    return np.random.default_rng(1).random((FULL_SIZE, FULL_SIZE), np.float32)


def sparse_jobs(a: csr_array) -> Jobs:
    starts, lengths = a.indptr[:-1], np.diff(a.indptr)

    def normalised(values: np.ndarray) -> np.ndarray:
        return values / np.repeat(np.add.reduceat(values, starts), lengths)

    def largest() -> np.ndarray:
        return np.repeat(np.maximum.reduceat(a.data, starts), lengths)

    return {
        "normalise_rows": lambda: normalised(a.data),
        "normalise_columns": lambda: a.data / a.sum(axis=0)[a.indices],
        "softmax": lambda: normalised(np.exp(a.data - largest())),
        "argmax": lambda: np.minimum.reduceat(np.where(a.data == largest(), a.indices, ROWS), starts),
        "power": lambda: a.data**2.0,
        "closure": lambda: a.data * a.data,
    }


def full_jobs(a: np.ndarray) -> Jobs:
    return {
        "normalise_rows": lambda: a / a.sum(axis=1, keepdims=True),
        "normalise_columns": lambda: a / a.sum(axis=0),
        "softmax": lambda: scipy.special.softmax(a, axis=1),
        "argmax": lambda: a.argmax(axis=1),
        "power": lambda: a**2.0,
        "closure": lambda: a * a,
    }


def run(settings: Settings) -> Iterator[Figure]:
    sparse = stored(settings, "rows-sparse.npz", sparse_matrix)
    full = stored(settings, "rows-full.npy", full_matrix)
    for name, path, jobs in [("sparse", sparse, sparse_jobs(load(sparse))), ("full", full, full_jobs(load(full)))]:
        for job in settings.chosen(jobs):
            peer = in_process(jobs[job], lambda result: {"sum": float(result.sum(dtype=float))})
            own = {job: bench_job(settings, "operations", path, job)}
            yield from compare(settings, name, own, [("NumPy", peer)])
