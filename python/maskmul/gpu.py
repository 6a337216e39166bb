"""CuPy's and PyTorch's arrays on the GPU, in and out through DLPack. They are copied on the GPU, never to the host."""

import importlib
from typing import Any

from maskmul import _native

#: DLPack's number for a CUDA device, and for the default stream.
_CUDA = 2
_DEFAULT_STREAM = 1
#: Where the default engine's arrays are.
DEFAULT_DEVICE = (_CUDA, 0)


def library_of(array: object) -> str | None:
    """The name of the library if this is an array on a GPU, dense or sparse, and else `None`."""
    library = type(array).__module__.partition(".")[0]
    if library in ("numpy", "scipy", "builtins", "maskmul"):
        return None
    if library in ("cupy", "cupyx"):
        return "cupy"
    if hasattr(array, "is_cuda"):
        return "torch" if array.is_cuda else None
    return library if hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] == _CUDA else None


def is_sparse(array: Any) -> bool:
    return hasattr(array, "tocsr") or "sparse" in str(getattr(array, "layout", ""))


def _capsule(array: Any) -> Any:
    if hasattr(array, "is_cuda"):
        array = array.detach().resolve_conj().contiguous()
    elif hasattr(array, "flags") and not array.flags.c_contiguous:
        array = array.copy(order="C")
    return array.__dlpack__(stream=_DEFAULT_STREAM)


def _csr_arrays(matrix: Any, tidy: bool) -> tuple[Any, Any, Any]:
    """The offsets, the indices and the values. With `tidy`, their library sorts a copy and adds up its repeats."""
    if hasattr(matrix, "tocsr"):
        csr = matrix.tocsr()
        if tidy:
            csr = csr.tocoo(copy=True)
            csr.has_canonical_format = False
            csr.sum_duplicates()
            csr = csr.tocsr()
        return csr.indptr, csr.indices, csr.data
    if tidy:
        coo = matrix.to_sparse_coo()
        torch = importlib.import_module("torch")
        matrix = torch.sparse_coo_tensor(coo._indices(), coo._values(), coo.shape).coalesce()
    csr = matrix.to_sparse_csr()
    return csr.crow_indices(), csr.col_indices(), csr.values()


def tensor_of(array: Any, axes: int, engine: _native.Engine) -> _native.Tensor:
    """A copy of a matrix with two axes, or of a dense vector with one."""
    shape = tuple(array.shape)
    if len(shape) != axes or (axes == 1 and is_sparse(array)):
        kind = "a matrix has two axes" if axes == 2 else "a vector on the GPU is dense and has one axis"
        raise ValueError(f"{kind}, and this one has the shape {shape}")
    if axes == 1:
        return _native.from_capsules((shape[0], 1), True, None, _capsule(array), True, engine)
    rows, columns = shape
    if not is_sparse(array):
        return _native.from_capsules((rows, columns), False, None, _capsule(array), False, engine)

    def from_csr(tidy: bool) -> _native.Tensor:
        offsets, indices, values = map(_capsule, _csr_arrays(array, tidy))
        return _native.from_capsules((rows, columns), False, (offsets, indices), values, False, engine)

    try:
        return from_csr(tidy=False)
    except ValueError as error:
        # Only indices that are within the matrix are safe to hand back to their library.
        if "ascend" not in str(error):
            raise
        return from_csr(tidy=True)


def sparse_in(library: str, matrix: _native.Tensor, engine: _native.Engine) -> Any:
    """A CSR matrix of CuPy or PyTorch."""
    module = importlib.import_module(library)
    _, arrays = _native.compressed_on_gpu(matrix.expr().stored(False).eval(engine), engine)
    offsets, indices, values = map(module.from_dlpack, arrays)
    if library == "torch":
        return module.sparse_csr_tensor(offsets, indices, values, size=matrix.shape())
    return importlib.import_module("cupyx.scipy.sparse").csr_matrix((values, indices, offsets), shape=matrix.shape())
