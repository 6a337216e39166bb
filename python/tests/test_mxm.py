"""`maskmul.mxm` against dense NumPy."""

from typing import Any

import maskmul
import numpy as np
import pytest
import scipy.sparse as sp
from maskmul import Engine


def random(shape: tuple[int, int], seed: int, dtype: Any = np.float64, density: float = 0.2) -> sp.csr_array:
    generator = np.random.default_rng(seed)
    values = generator.integers(1, 5, shape) * (generator.random(shape) < density)
    return sp.csr_array(values.astype(dtype))


A, B, M = random((30, 40), 1), random((40, 25), 2), random((30, 25), 3, density=0.4)
PRODUCT = A.toarray() @ B.toarray()
ALLOWED = M.toarray() != 0


def test_a_mask_and_its_complement(engine: Engine) -> None:
    assert np.array_equal(maskmul.mxm(A, B, engine=engine).toarray(), PRODUCT)
    for mask in (M, M.tocsc(), M.tocoo(), ALLOWED):
        assert np.array_equal(maskmul.mxm(A, B, mask=mask, engine=engine).toarray(), PRODUCT * ALLOWED)
        assert np.array_equal(
            maskmul.mxm(A, B, mask=mask, complement=True, engine=engine).toarray(), PRODUCT * ~ALLOWED
        )


def test_a_stored_zero_in_a_mask_forbids() -> None:
    mask = M.copy()
    mask.data[::2] = 0
    assert np.array_equal(maskmul.mxm(A, B, mask=mask).toarray(), PRODUCT * (mask.toarray() != 0))


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array, sp.csr_matrix, sp.csc_matrix])
def test_the_result_is_of_the_operands_kind(kind: Any) -> None:
    result = maskmul.mxm(kind(A), kind(B), mask=M)
    result.check_format(full_check=True)
    assert type(result) is kind and np.array_equal((result + result).toarray(), 2 * PRODUCT * ALLOWED)
    assert "Compressed Sparse" in repr(result) and str(result)


@pytest.mark.parametrize("layout", ["coo", "lil", "dok", "dia", "bsr"])
def test_other_formats_give_csr(layout: str) -> None:
    result = maskmul.mxm(A.asformat(layout), B.asformat(layout))
    assert result.format == "csr" and np.array_equal(result.toarray(), PRODUCT)


def test_dense_operands_with_any_strides(engine: Engine) -> None:
    dense = B.toarray()
    spread = np.zeros((80, 75))[::2, ::-3]
    spread[:] = dense
    for right in (dense, np.asfortranarray(dense), spread, dense.astype(">f8"), dense.tolist()):
        result = maskmul.mxm(A, right, engine=engine)
        assert type(result) is np.ndarray and np.array_equal(result, PRODUCT)
    sampled = maskmul.mxm(A.toarray(), dense, mask=M, engine=engine)
    assert sp.issparse(sampled) and np.array_equal(sampled.toarray(), PRODUCT * ALLOWED)


def test_vectors() -> None:
    assert np.array_equal(maskmul.mxm(A, np.arange(40.0)), A @ np.arange(40.0))
    assert np.array_equal(maskmul.mxm(np.arange(30.0), A), np.arange(30.0) @ A)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("has_repeats", [False, True])
def test_unsorted_and_repeated_indices_are_left_as_they_are(index_type: Any, has_repeats: bool) -> None:
    indices = [2, 0, 2 if has_repeats else 1, 1, 0]
    a = sp.csr_array((np.arange(1.0, 6.0), indices, [0, 3, 3, 5]), shape=(3, 3))
    a.indices, a.indptr = np.repeat(a.indices, 2).astype(index_type)[::2], a.indptr.astype(index_type)
    dense = a.toarray()
    assert np.array_equal(maskmul.mxm(a, a, mask=a).toarray(), (dense @ dense) * (dense != 0))
    assert np.array_equal(maskmul.Matrix(a).to_dense(), dense)
    assert a.indices.tolist() == indices and a.data.tolist() == [1, 2, 3, 4, 5]


def test_the_result_shares_nothing_with_the_operands() -> None:
    a = sp.csr_array(np.ones((40, 40)) + np.eye(40))
    a[0, 1] = 0
    a.eliminate_zeros()
    for result in (maskmul.mxm(a, a, mask=a), maskmul.mxm(sp.eye_array(40, format="csr"), a)):
        for ours in (result.data, result.indices, result.indptr):
            assert ours.flags.writeable
            assert not any(np.shares_memory(ours, theirs) for theirs in (a.data, a.indices, a.indptr))


def test_a_matrix_times_its_own_transpose(engine: Engine) -> None:
    assert np.array_equal(maskmul.mxm(A, A.T, engine=engine).toarray(), A.toarray() @ A.toarray().T)
    square = random((20, 20), 4).toarray()
    assert np.array_equal(maskmul.mxm(square.T, square, engine=engine), square.T @ square)


@pytest.mark.parametrize("dtype", "bool int8 uint16 int32 int64 uint64 float32 complex64 complex128".split())
def test_every_type(dtype: str) -> None:
    a, b = A.astype(dtype), B.astype(dtype)
    result = maskmul.mxm(a, b)
    assert result.dtype == dtype and np.array_equal(result.toarray(), (a @ b).toarray())


def test_no_operand_is_narrowed() -> None:
    assert np.array_equal(maskmul.mxm(A.astype(np.int8), B / 4).toarray(), PRODUCT / 4)
    counts = maskmul.mxm(A.astype(bool), B.astype(bool), semiring="plus_pair")
    assert counts.dtype == np.int64 and np.array_equal(counts.toarray(), A.sign().toarray() @ B.sign().toarray())
    assert maskmul.mxm(A, B, semiring="lor_land").dtype == bool
    assert maskmul.mxm(A, B, dtype=np.float32).dtype == np.float32


def test_a_dense_result_has_the_identity_where_there_is_no_term(engine: Engine) -> None:
    a = sp.csr_array([[1.0, 0.0], [0.0, 0.0]])
    assert maskmul.mxm(a, np.array([[2.0], [3.0]]), semiring="min_plus", engine=engine).tolist() == [[3], [np.inf]]


def test_top_keeps_the_largest_of_each_row(engine: Engine) -> None:
    best = maskmul.mxm(A, B, top=3, engine=engine).toarray()
    assert np.array_equal(np.sort(best)[:, -3:], np.sort(PRODUCT)[:, -3:])
    assert np.count_nonzero(best, axis=1).max() == 3


@pytest.mark.parametrize("shape", [(0, 3, 2), (3, 0, 2), (3, 2, 0), (3, 3, 3)])
def test_empty_matrices(shape: tuple[int, int, int]) -> None:
    rows, inner, columns = shape
    assert maskmul.mxm(sp.csr_array((rows, inner)), sp.csr_array((inner, columns))).shape == (rows, columns)
    assert np.array_equal(maskmul.mxm(np.zeros((rows, inner)), np.zeros((inner, columns))), np.zeros((rows, columns)))


def test_a_very_wide_matrix() -> None:
    wide = sp.csr_array(([2.0], [2**40], [0, 1]), shape=(1, 2**41))
    assert maskmul.mxm(wide, wide.T).toarray().tolist() == [[4]]
    assert maskmul.mxm(sp.csr_array([[3.0]]), wide).indices.tolist() == [2**40]


def test_bad_input_names_its_cause() -> None:
    broken = A.copy()
    broken.indices[3] = 99
    cases = [
        (ValueError, "30x40", lambda: maskmul.mxm(A, A)),
        (ValueError, "is 99", lambda: maskmul.mxm(broken, B)),
        (ValueError, "unknown semiring", lambda: maskmul.mxm(A, B, semiring="plus_nothing")),
        (ValueError, "two axes", lambda: maskmul.mxm(np.ones((2, 2, 2)), B)),
        (ValueError, "needs a `mask`", lambda: maskmul.mxm(A, B, complement=True)),
        (TypeError, "float16", lambda: maskmul.mxm(A, np.ones((40, 2), np.float16))),
        (TypeError, "NoneType", lambda: maskmul.mxm(A, None)),
    ]
    for kind, words, call in cases:
        with pytest.raises(kind, match=words):
            call()
