"""Sparse masked matrix products over any semiring, and graph algorithms, on NVIDIA GPUs and on the CPU.

`mxm` multiplies SciPy and NumPy arrays in one call. `Matrix` and `Vector` keep data resident between operations, and
`Graph` has the algorithms. To see where the time goes, set the logger named `maskmul` to `logging.DEBUG`.
"""

from maskmul._native import VERSION as __version__
from maskmul.engine import Engine
from maskmul.expressions import Mask, MatrixExpr, VectorExpr
from maskmul.graph import Edges, Graph, Route, Tree
from maskmul.product import mxm
from maskmul.tensors import Matrix, Propagation, Vector
from maskmul.update import Update

__all__ = [
    "Edges",
    "Engine",
    "Graph",
    "Mask",
    "Matrix",
    "MatrixExpr",
    "Propagation",
    "Route",
    "Tree",
    "Update",
    "Vector",
    "VectorExpr",
    "__version__",
    "mxm",
]
