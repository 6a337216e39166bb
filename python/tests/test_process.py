"""How the package behaves within a Python process: threads, signals, forks and logging."""

import doctest
import importlib.util
import logging
import multiprocessing
import signal
import threading
import time
from pathlib import Path
from typing import Any

import maskmul
import numpy as np
import pytest
import scipy.sparse as sp

A = sp.random_array((3000, 3000), density=0.01, rng=1, format="csr")


def grid(side: int) -> maskmul.Graph:
    """Its betweenness takes many minutes."""
    ids = np.arange(side * side).reshape(side, side)
    return maskmul.Graph.from_edges(
        np.r_[ids[1:].ravel(), ids[:, 1:].ravel()], np.r_[ids[:-1].ravel(), ids[:, :-1].ravel()]
    )


def test_ctrl_c_stops_an_algorithm_and_its_threads() -> None:
    graph = grid(500)
    # The timer's thread runs only if the algorithm has released the GIL.
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        graph.betweenness(engine=maskmul.Engine("cpu"))

    def is_idle() -> bool:
        before = time.process_time()
        time.sleep(0.2)
        return time.process_time() - before < 0.01

    assert any(is_idle() for _ in range(100))
    assert graph.triangles() == 0


def _square(engine: maskmul.Engine | None, results: Any) -> None:
    results.put((maskmul.mxm(A, A, engine=engine).nnz, maskmul.Graph(A).triangles(engine)))


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize("threads", [None, 3])
def test_a_forked_child_gets_its_result(threads: int | None) -> None:
    engine = threads and maskmul.Engine("cpu", threads=threads)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    _square(engine, results)
    want = results.get()
    child = context.Process(target=_square, args=(engine, results), daemon=True)
    child.start()
    assert results.get(timeout=60) == want


def test_the_burble_goes_to_logging(caplog: pytest.LogCaptureFixture) -> None:
    with caplog.at_level(logging.INFO, "maskmul"):
        maskmul.mxm(A, A)
        assert not caplog.records
    with caplog.at_level(logging.DEBUG, "maskmul"):
        maskmul.mxm(A, A, mask=A)
    assert "method:" in caplog.text and {record.name for record in caplog.records} == {"maskmul"}


def test_nvrtc_is_found_in_nvidias_wheel() -> None:
    if importlib.util.find_spec("nvidia") is None:
        pytest.skip("neither the extra cuda12 nor cuda13 is installed")
    assert maskmul.Engine.compiler_version()[0] in (12, 13)


def test_the_examples_in_the_manual() -> None:
    page = Path(__file__).parents[2] / "docs" / "python.md"
    text = page.read_text().replace("```\n", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    outcome = doctest.DocTestRunner().run(examples)
    assert outcome.attempted > 20 and outcome.failed == 0
