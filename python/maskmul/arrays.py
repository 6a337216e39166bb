"""Brings NumPy's and SciPy's arrays into the form that the native module reads, and makes them from its results."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike, NDArray

from maskmul._native import RepeatedPosition

Array: TypeAlias = NDArray[Any]
#: A SciPy sparse array or matrix.
Sparse: TypeAlias = Any
#: The shape, whether it is by column, the offsets and the indices if it is sparse, and the values.
Parts: TypeAlias = tuple[tuple[int, int], bool, tuple[Array, Array] | None, Array]
#: Some rows or columns, in order: a slice, a range or a list. `None` is all of them.
Indices: TypeAlias = slice | range | Sequence[int] | Array | None
Selection: TypeAlias = tuple[int, int] | Array | None
Out = TypeVar("Out")

_INT32 = np.dtype(np.int32)
_INT64 = np.dtype(np.int64)


def plain(array: Array) -> Array:
    """The array itself if it is contiguous, aligned and in this machine's byte order, and else a copy that is."""
    flags = array.flags
    if flags.forc and flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, dtype=array.dtype.newbyteorder("="))


def is_sparse(matrix: object) -> bool:
    return bool(scipy.sparse.issparse(matrix))


def as_array(matrix: ArrayLike) -> Array:
    if isinstance(matrix, np.ma.MaskedArray):
        raise TypeError("a masked array's mask would be lost; pass a SciPy sparse array, or `.filled(value)`")
    array = np.asarray(matrix)
    if array.dtype == object:
        raise TypeError(f"a SciPy or NumPy array of numbers is needed here, and this is a {type(matrix).__name__}")
    return array


def parts_of(matrix: Sparse | Array) -> Parts:
    """The parts of a matrix with two axes. They share its memory where they can."""
    if matrix.ndim != 2:
        raise ValueError(f"a matrix has two axes, and this one has the shape {matrix.shape}")
    if isinstance(matrix, np.ndarray):
        values = plain(matrix)
        return (matrix.shape[0], matrix.shape[1]), not values.flags.c_contiguous, None, values
    layout = matrix.format
    if layout != "csr" and layout != "csc":
        return parts_of(matrix.tocsr())
    offsets, indices, values = matrix.indptr, matrix.indices, matrix.data
    if offsets.dtype != indices.dtype or indices.dtype not in (_INT32, _INT64):
        offsets, indices = offsets.astype(np.int64), indices.astype(np.int64)
    # SciPy lets the arrays go on past the last entry.
    if len(offsets) > 0 and len(indices) > (entries := offsets[-1]):
        indices, values = indices[:entries], values[:entries]
    return matrix.shape, layout == "csc", (plain(offsets), plain(indices)), plain(values)


def own_parts_of(matrix: Sparse | Array) -> Parts:
    """As `parts_of`, with copies, for a matrix that outlives the call."""
    shape, by_column, pattern, values = parts_of(matrix)
    return shape, by_column, pattern and (pattern[0], pattern[1].copy()), values.copy(order="K")


def without_repeats(matrix: Sparse | Array) -> Sparse | Array:
    """A copy in which the entries at one position are added up, as they count in SciPy."""
    if getattr(matrix, "format", None) not in ("csr", "csc"):
        return matrix
    summed: Sparse = matrix.copy()
    summed.has_canonical_format = False
    summed.has_sorted_indices = False
    summed.sum_duplicates()
    return summed


def with_repeats_added(call: Callable[[Parts], Out], matrix: Sparse | Array) -> Out:
    """Calls with a copy of the matrix's parts. Repeats are rare, so they are added only if the engine meets one."""
    try:
        return call(own_parts_of(matrix))
    except RepeatedPosition:
        return call(own_parts_of(without_repeats(matrix)))


def sparse_of(shape: tuple[int, ...], arrays: tuple[bool, Array, Array, Array], as_matrix: bool = False) -> Sparse:
    """A CSR or a CSC array around sorted arrays.

    SciPy's constructor checks them again, which takes longer than a small product, so this sets its attributes.
    """
    by_column, offsets, indices, values = arrays
    if as_matrix:
        kind: Any = scipy.sparse.csc_matrix if by_column else scipy.sparse.csr_matrix
    else:
        kind = scipy.sparse.csc_array if by_column else scipy.sparse.csr_array
    result = kind.__new__(kind)
    result._shape = shape
    result.maxprint = 50
    result.indptr, result.indices, result.data = offsets, indices, values
    result.has_canonical_format = True
    return result


def scalar(value: complex, dtype: DTypeLike | None) -> Array:
    """A scalar as the native module takes it."""
    if np.ndim(value) != 0:
        raise TypeError(f"a single number is needed here, and this has the shape {np.shape(value)}")
    return np.array([value], dtype=dtype)


def positions(indices: ArrayLike, what: str = "indices") -> Array:
    """A list of integers that are not negative, as `uint64`."""
    array = np.asarray(indices)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise TypeError(f"the {what} must be one list of integers, and they are {array.dtype} of shape {array.shape}")
    if array.size > 0 and array.min() < 0:
        raise IndexError(f"the {what} start at 0, and one is {array.min()}")
    return plain(array.astype(np.uint64, copy=False))


def selection(indices: Indices) -> Selection:
    if indices is None or (isinstance(indices, slice) and indices == slice(None)):
        return None
    if isinstance(indices, slice):
        if indices.stop is None:
            raise ValueError("a slice needs its end, unless it is `slice(None)`")
        indices = range(indices.start or 0, indices.stop, 1 if indices.step is None else indices.step)
    if isinstance(indices, range) and indices.step == 1 and 0 <= indices.start <= indices.stop:
        return indices.start, indices.stop
    return positions(indices)
