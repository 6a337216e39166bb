"""One product, from SciPy's and NumPy's arrays to the same."""

import importlib
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from maskmul import _native, gpu
from maskmul.arrays import Array, Sparse, as_array, is_sparse, parts_of, sparse_of, without_repeats
from maskmul.engine import Engine, native_engine
from maskmul.tensors import Matrix, Vector


def mxm(
    a: Sparse | ArrayLike,
    b: Sparse | ArrayLike,
    *,
    mask: Sparse | ArrayLike | None = None,
    complement: bool = False,
    semiring: str = "plus_times",
    top: int | None = None,
    dtype: DTypeLike | None = None,
    engine: Engine | None = None,
) -> Any:
    """The product `a @ b` over a semiring, only where `mask` allows.

    The operands are SciPy sparse arrays or matrices, or NumPy arrays, in which every position is an entry. One of them
    may be a vector. None is changed. Two matrices of CuPy or PyTorch on the GPU give one of that library.

    Args:
        mask: Allows the positions at which it has a value that is not zero. No other position is computed.
        complement: Allows all the other positions instead.
        semiring: A monoid and a multiplier, such as `"min_plus"`, `"lor_land"` or `"plus_pair"`.
        top: Keeps only this many of the largest entries of each row. The others are never stored.
        dtype: The type to compute in. By default it holds both operands, and `plus_pair` counts in `int64`.

    Returns:
        A NumPy array if an operand is one and there is no sparse mask and no `top`. A position with no term then has
        the monoid's identity, such as 0 or infinity. Otherwise it is sparse: CSR, or CSC if the first sparse argument
        is, and a sparse matrix if that is one. A sum that comes to zero is still an entry.
    """
    if complement and mask is None:
        raise ValueError("`complement` needs a `mask`")
    if top is not None and top < 0:
        raise ValueError(f"`top` cannot be negative, and it is {top}")
    a_is_sparse, b_is_sparse, mask_is_sparse = is_sparse(a), is_sparse(b), is_sparse(mask)
    if library := (not a_is_sparse and gpu.library_of(a)) or (not b_is_sparse and gpu.library_of(b)):
        return _on_gpu(library, (a, b, mask), (semiring, dtype, complement, top), engine)
    left: Any = a if a_is_sparse else as_array(a)
    right: Any = b if b_is_sparse else as_array(b)
    allowed: Any = mask if mask_is_sparse or mask is None else as_array(mask)
    if left.ndim == 1 or right.ndim == 1:
        options = {"complement": complement, "semiring": semiring, "top": top, "dtype": dtype, "engine": engine}
        return _with_vector(left, right, allowed, options)

    model = left if a_is_sparse else right if b_is_sparse else allowed if mask_is_sparse else None
    is_dense = not (a_is_sparse and b_is_sparse) and not mask_is_sparse and top is None
    by_column = None if is_dense else model is not None and model.format == "csc"
    settings = semiring, None if dtype is None else np.dtype(dtype), bool(complement), top
    try:
        result = _multiply(left, right, allowed, settings, by_column, engine)
    except _native.RepeatedPosition:
        # Repeats are rare, so they are looked for only once the engine has met one.
        summed = [without_repeats(matrix) for matrix in (left, right, allowed)]
        result = _multiply(summed[0], summed[1], summed[2], settings, by_column, engine)

    shape = left.shape[0], right.shape[1]
    if is_dense:
        return result.reshape(shape)
    return sparse_of(shape, result, as_matrix=isinstance(model, scipy.sparse.spmatrix))


def _multiply(
    left: Sparse | Array,
    right: Sparse | Array,
    mask: Sparse | Array | None,
    settings: tuple[str, np.dtype[Any] | None, bool, int | None],
    by_column: bool | None,
    engine: Engine | None,
) -> Any:
    left_parts = parts_of(left)
    right_parts = left_parts if right is left else parts_of(right)
    mask_parts = None if mask is None else left_parts if mask is left else parts_of(mask)
    return _native.mxm((left_parts, right_parts, mask_parts), settings, by_column, native_engine(engine))


def _on_gpu(
    library: str, operands: tuple[Any, Any, Any], settings: tuple[str, Any, bool, int | None], engine: Engine | None
) -> Any:
    semiring, dtype, complement, top = settings
    distinct = {id(operand): operand for operand in operands if operand is not None}
    matrices = {key: Matrix(operand, engine) for key, operand in distinct.items()}
    a, b, mask = operands
    product = matrices[id(a)].mxm(matrices[id(b)], semiring, dtype)
    if mask is not None:
        allowed = matrices[id(mask)].values()
        product = product.mask(~allowed if complement else allowed)
    result = (product if top is None else product.largest(top)).eval(engine)
    if (gpu.is_sparse(a) and gpu.is_sparse(b)) or gpu.is_sparse(mask) or top is not None:
        return gpu.sparse_in(library, result._native, native_engine(engine))
    identity = Vector.new(0, result.dtype).reduce(semiring.partition("_")[0], engine)
    return importlib.import_module(library).from_dlpack(result.to_dlpack(identity, engine))


def _with_vector(left: Sparse | Array, right: Sparse | Array, mask: Sparse | Array | None, options: Any) -> Any:
    """A vector on the left is a row, and one on the right a column. The result has one axis."""
    if left.ndim == right.ndim:
        raise ValueError("both operands are vectors; make one of them a matrix")
    shape = (1, -1) if left.ndim == 1 else (-1, 1)
    if right.ndim == 1 and options["top"] is not None:
        raise ValueError("`top` keeps the best of each row, so put the vector on the left")
    if left.ndim == 1:
        left = left.reshape(shape)
    else:
        right = right.reshape(shape)
    if mask is not None and mask.ndim == 1:
        mask = mask.reshape(shape)
    result = mxm(left, right, mask=mask, **options)
    return scipy.sparse.coo_array(result).reshape((-1,)) if is_sparse(result) else result.reshape(-1)
