"""CuPy's and PyTorch's arrays on a real GPU."""

import importlib
from typing import Any

import maskmul
import numpy as np
import pytest
import scipy.sparse as sp
from maskmul import Engine, Matrix, Vector

A = sp.random_array((300, 200), density=0.05, rng=1, format="csr").sign()
DENSE = np.arange(200.0 * 7).reshape(200, 7)


@pytest.fixture
def cupy(gpu: Engine) -> Any:
    return pytest.importorskip("cupy")


@pytest.fixture
def torch(gpu: Engine) -> Any:
    return pytest.importorskip("torch")


def cupy_csr(*arguments: Any, **options: Any) -> Any:
    return importlib.import_module("cupyx.scipy.sparse").csr_matrix(*arguments, **options)


def test_cupy_in_and_out(cupy: Any) -> None:
    a, dense = cupy_csr(sp.csr_matrix(A)), cupy.asarray(DENSE)
    for right in (dense, cupy.asfortranarray(dense), cupy.repeat(dense, 2, axis=1)[:, ::2]):
        product = maskmul.mxm(a, right)
        assert isinstance(product, cupy.ndarray) and np.array_equal(product.get(), A @ DENSE)
    square = maskmul.mxm(a, a.T, top=400)
    assert type(square) is type(a) and np.array_equal(square.get().toarray(), (A @ A.T).toarray())
    assert (
        cupy.from_dlpack(Vector(dense[:, 1]).apply("plus", right=1).eval()).get().tolist() == (DENSE[:, 1] + 1).tolist()
    )


def test_torch_in_and_out(torch: Any) -> None:
    a, dense = torch.tensor(A.toarray(), device="cuda").to_sparse_csr(), torch.tensor(DENSE, device="cuda")
    assert np.array_equal(maskmul.mxm(a, dense).cpu().numpy(), A @ DENSE)
    assert np.array_equal(Matrix(a).to_torch().to_dense().cpu().numpy(), A.toarray())
    sampled = maskmul.mxm(dense, dense.T, mask=torch.eye(200, device="cuda").to_sparse())
    assert np.array_equal(sampled.values().cpu().numpy(), (DENSE**2).sum(axis=1))


def test_a_matrix_from_the_host_goes_out_in_any_format(cupy: Any) -> None:
    one_entry = sp.csr_array(([2.0], ([70_000], [3])), shape=(90_000, 5))
    for source in (A, A.tocsc(), one_entry, sp.csr_array((3, 4)), sp.csr_array(DENSE + 1)):
        assert np.array_equal(Matrix(source).to_cupy().get().toarray(), source.toarray())
        assert np.array_equal(cupy.from_dlpack(Matrix(source)).get(), source.toarray())


def test_arrays_are_checked_on_the_gpu(cupy: Any) -> None:
    def matrix(indices: list[int], offsets: list[int]) -> Any:
        made = cupy_csr((cupy.arange(1.0, 5.0), cupy.arange(4, dtype="i"), cupy.array([0, 2, 2, 4], "i")), shape=(3, 4))
        made.indices, made.indptr = cupy.array(indices, "i"), cupy.array(offsets, "i")
        return made

    assert Matrix(matrix([1, 3, 0, 3], [0, 2, 2, 4])).to_dense().tolist() == [[0, 1, 0, 2], [0] * 4, [3, 0, 0, 4]]
    assert Matrix(matrix([3, 1, 2, 2], [0, 2, 2, 4])).to_dense().tolist() == [[0, 2, 0, 1], [0] * 4, [0, 0, 7, 0]]
    with pytest.raises(ValueError, match="not within"):
        Matrix(matrix([0, 1, 2, 4], [0, 2, 2, 4]))
    with pytest.raises(ValueError, match="must rise"):
        Matrix(matrix([0, 1, 2, 3], [0, 3, 2, 4]))


def test_work_on_another_stream_is_waited_for(torch: Any) -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        for round_number in range(3):
            source = torch.zeros(1 << 20, device="cuda")
            torch.cuda._sleep(200_000_000)
            source += round_number + 1
            lent = torch.from_dlpack(Vector(source).apply("times", right=2).eval())
            # This reads the array long after it has been dropped, and after the engine has allocated again.
            torch.cuda._sleep(200_000_000)
            total = lent.sum(dtype=torch.float64)
            del lent
            Vector(np.arange(1 << 20, dtype=np.float32)).to_dlpack()
            assert total.item() == 2 * (round_number + 1) << 20
