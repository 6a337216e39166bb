"""Resident matrices and vectors against dense NumPy."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from maskmul import Engine, Matrix, Vector

DENSE = np.array([[0.0, 2.0, 9.0], [0.0, 0.0, 3.0], [4.0, 0.0, 0.0]])


def roads() -> Matrix:
    return Matrix(sp.csr_array(DENSE))


def test_a_matrix_keeps_its_values_when_its_source_changes() -> None:
    sparse, dense = sp.csr_array(DENSE), DENSE.copy()
    matrices = Matrix(sparse), Matrix(dense), Vector(dense[:, 2])
    sparse.data[:], sparse.indices[:], sparse.indptr[:], dense[:] = 0, 0, 0, 0
    matrices[0].to_scipy().data[:] = 0
    assert [matrix.to_dense().tolist() for matrix in matrices] == [DENSE.tolist(), DENSE.tolist(), [9, 3, 0]]


def test_expressions(engine: Engine) -> None:
    a = roads()
    x = Vector([1.0, 2.0, 3.0])
    cases = [
        (a.mxm(a.t()), DENSE @ DENSE.T),
        (a.mxm(a, "min_plus").mask(a.structure()), [[0, 0, 5], [0, 0, 0], [0, 0, 0]]),
        (a.mxm(a).mask(~a.structure()), (DENSE @ DENSE) * (DENSE == 0)),
        (a.mxv(x), DENSE @ [1, 2, 3]),
        (x.vxm(a), [1, 2, 3] @ DENSE),
        (a.union(a.t(), "max"), np.maximum(DENSE, DENSE.T)),
        (a.intersection(a.t(), "times"), DENSE * DENSE.T),
        (a.apply("sqrt"), np.sqrt(DENSE)),
        (a.cast(np.int32).apply("times", right=0.5), DENSE / 2),
        (a.apply("minus", left=10), (10 - DENSE) * (DENSE != 0)),
        (a.select("triu", 2), np.triu(DENSE, 2)),
        (a.select("gt", right=3), DENSE * (DENSE > 3)),
        (a.largest(1), DENSE * (DENSE > 2)),
        (a.reduce_rows(), DENSE.sum(axis=1)),
        (a.reduce_columns("max"), DENSE.max(axis=0)),
        (a.combine_rows(a.reduce_rows(), "div"), DENSE / DENSE.sum(axis=1, keepdims=True)),
        (a.combine_columns(x, "times"), DENSE * [1, 2, 3]),
        (a.extract([2, 0, 0], slice(1, 3)), DENSE[[2, 0, 0], 1:3]),
        (a.row(0), DENSE[0]),
        (a.column(2), DENSE[:, 2]),
        (a.diagonal(1), np.diag(DENSE, 1)),
        (x.as_diagonal(), np.diag([1, 2, 3])),
        (x.outer(x), np.outer([1, 2, 3], [1, 2, 3])),
        (a.kronecker(a), np.kron(DENSE, DENSE)),
    ]
    for number, (expression, want) in enumerate(cases):
        assert np.allclose(expression.eval(engine).to_dense(), want), number
    assert a.mxm(a).reduce("plus", engine) == (DENSE @ DENSE).sum()


def test_updates(engine: Engine) -> None:
    best = roads()
    best.update(best.mxm(best, "min_plus")).accum("min").run(engine)
    assert (best.get(0, 2), best.get(0, 0), best.get(1, 1)) == (5, 13, None)

    target = Matrix.new((3, 3), np.int32)
    target.fill(7).at([0, 2], range(1, 3)).run(engine)
    target.update(roads()).mask(roads().structure()).replace().run(engine)
    assert target.dtype == np.int32 and np.array_equal(target.to_dense(), DENSE)

    vector = Vector.new(4)
    vector.update(Vector([1.0, 2.0])).at([3, 1]).run(engine)
    assert vector.to_dense(-1).tolist() == [-1, 2, -1, 1]


def test_edits_leave_copies_and_expressions_as_they_were() -> None:
    a = roads()
    earlier, doubled = copy.copy(a), a.apply("times", right=2)
    assert (a.set(0, 1, 5), a.set(1, 1, 1), a.remove(2, 0), a.remove(2, 0)) == (2, None, 4, None)
    a.resize((2, 4))
    assert a.to_dense().tolist() == [[0, 5, 9, 0], [0, 1, 3, 0]]
    assert np.array_equal(earlier.to_dense(), DENSE) and np.array_equal(doubled.eval().to_dense(), 2 * DENSE)
    assert earlier == roads().cast(np.int8).eval() != a
    assert Vector.new(1, np.uint8).to_dense(-1).tolist() == [-1]
    assert Matrix.concat([[earlier, earlier]]).shape == (3, 6)


def test_propagation(engine: Engine) -> None:
    start = Vector.from_pairs(3, [0], [0])
    distances, parents = start.propagate(roads(), "min_plus").run_with_parents(engine)
    assert distances.to_dense().tolist() == [0, 2, 5] and parents.to_dense().tolist() == [0, 0, 1]
    assert start.propagate(roads(), "min_plus").target(1).run(engine).get(1) == 2


def test_a_hypersparse_matrix_survives_pickling() -> None:
    a = Matrix.from_coordinates((2**60, 2**50), [2**59, 2**59], [7, 7], np.array([1, 2], np.int16))
    back = pickle.loads(pickle.dumps(a))
    assert (back.shape, back.dtype, back.entries, back.get(2**59, 7)) == (a.shape, np.int16, 1, 3)


def test_sparse_and_full_matrices_survive_pickling() -> None:
    with_zero = Matrix.from_coordinates((3, 4), [0, 2, 2], [1, 0, 3], np.array([5, 0, 7], np.uint8))
    full = Matrix(np.array([[1j, 2], [3, 4]]))
    for a in (with_zero, with_zero.t(), full, full.t(), Matrix.new((0, 3)), Vector([True, False]), Vector.new(0)):
        back = pickle.loads(pickle.dumps(a))
        assert back == a and back.dtype == a.dtype


def test_bad_input_names_its_cause() -> None:
    a = roads()
    cases = [
        (IndexError, "outside the 3x3", lambda: a.get(3, 0)),
        (IndexError, "start at 0", lambda: a.set(-1, 0, 1)),
        (TypeError, "remove", lambda: a.set(0, 0, None)),
        (ValueError, "cannot hold 2.7", lambda: Vector([1]).set(0, 2.7)),
        (TypeError, "mxv", lambda: a.mxm(Vector([1.0, 2.0, 3.0]))),
        (TypeError, "structure", lambda: a.mask(a)),
        (ValueError, "unknown unary operator", lambda: a.apply("nothing")),
        (FileNotFoundError, "no such.mtx", lambda: Matrix.read("no such.mtx")),
        (MemoryError, "bytes", lambda: Matrix.new((2**40, 2**40)).to_dense()),
    ]
    for kind, words, call in cases:
        with pytest.raises(kind, match=words):
            call()
