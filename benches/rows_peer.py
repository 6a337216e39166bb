#!/usr/bin/env python3
"""Prints the table of benches/rows.rs for SciPy and NumPy, on matrices of the same shapes.

The sparse jobs work on the CSR arrays directly, which is quicker than SciPy's own operators.
"""

import timeit
from collections.abc import Callable

import numpy as np
import scipy.sparse
import scipy.special

ROWS, ROW_LENGTH, DENSE_SIZE = 1 << 20, 16, 1 << 12


def print_times(name: str, jobs: list[Callable[[], object]]) -> None:
    times = (min(timeit.repeat(job, number=1, repeat=3)) * 1e3 for job in jobs)
    print(f"| {name} | " + " | ".join(f"{time:.1f}" for time in times) + " |")


def main() -> None:
    random = np.random.default_rng(1)
    width = ROWS // ROW_LENGTH
    indices = (np.arange(ROW_LENGTH) * width + random.integers(width, size=(ROWS, ROW_LENGTH))).ravel()
    offsets = np.arange(ROWS + 1, dtype=np.int32) * ROW_LENGTH
    a = scipy.sparse.csr_array((random.random(indices.size, np.float32), indices.astype(np.int32), offsets))
    starts, lengths = offsets[:-1], np.diff(offsets)

    def normalised(values: np.ndarray) -> object:
        return values / np.repeat(np.add.reduceat(values, starts), lengths)

    def softmax() -> object:
        return normalised(np.exp(a.data - np.repeat(np.maximum.reduceat(a.data, starts), lengths)))

    def argmax() -> object:
        is_largest = a.data == np.repeat(np.maximum.reduceat(a.data, starts), lengths)
        return np.minimum.reduceat(np.where(is_largest, a.indices, ROWS), starts)

    full = random.random((DENSE_SIZE, DENSE_SIZE), np.float32)
    print("| Matrix | Normalise rows | Normalise columns | Softmax | Argmax | Square |")
    print_times(
        "sparse",
        [lambda: normalised(a.data), lambda: a.data / a.sum(axis=0)[a.indices], softmax, argmax, lambda: a.data**2.0],
    )
    print_times(
        "full",
        [
            lambda: full / full.sum(axis=1, keepdims=True),
            lambda: full / full.sum(axis=0),
            lambda: scipy.special.softmax(full, axis=1),
            lambda: full.argmax(axis=1),
            lambda: full**2.0,
        ],
    )


if __name__ == "__main__":
    main()
