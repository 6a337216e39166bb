"""Products as SciPy's users write them, and sparse_dot_topn for a top-k."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse

from .. import inputs
from ..products import Product
from ..settings import require
from ..timing import Checksum, Peers, in_process


@dataclass(frozen=True)
class Operands:
    a: Any
    b: Any
    mask: Any

    @staticmethod
    def of(product: Product) -> "Operands":
        load = cache(inputs.load)
        a, b = load(product.a), load(product.b)
        mask = load(product.mask) if product.mask else None
        return Operands(a.T if product.transpose_a else a, b.T if product.transpose_b else b, mask)


def checksum(result: Any) -> Checksum:
    entries = result.size if isinstance(result, np.ndarray) else result.nnz
    return {"sum": float(result.sum(dtype=float)), "entries": entries}


def product_peers(product: Product, threads: int) -> Peers:
    """What the peer needs beforehand, such as B by row or the mask as booleans, is outside the time."""
    operands = Operands.of(product)
    a, b = (scipy.sparse.csr_matrix(operand) for operand in (operands.a, operands.b))
    if product.top:
        require("sparse_dot_topn")
        from sparse_dot_topn import sp_matmul_topn

        return [("sparse_dot_topn", in_process(lambda: sp_matmul_topn(a, b, product.top, n_threads=threads), checksum))]
    if product.mask:
        mask = operands.mask.astype(bool)
        return [("SciPy", in_process(lambda: (a @ b).multiply(mask), checksum))]
    return [("SciPy", in_process(lambda: a @ b, checksum))]
