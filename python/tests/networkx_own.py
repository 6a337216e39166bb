"""Runs NetworkX's own tests of the backend's functions on the backend, and says how many of them called it."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import pytest

MODULES = [
    "centrality.tests.test_betweenness_centrality",
    "components.tests.test_connected",
    "components.tests.test_strongly_connected",
    "components.tests.test_weakly_connected",
    "link_analysis.tests.test_pagerank",
    "shortest_paths.tests.test_unweighted",
    "shortest_paths.tests.test_weighted",
    "tests.test_cluster",
    "tests.test_core",
    "tests.test_link_prediction",
]


class Counter:
    """Notes each test in which one of the backend's algorithms ran and did not decline."""

    def __init__(self) -> None:
        self.tests: set[str] = set()
        self.functions: set[str] = set()

    def counted(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            result = function(*arguments, **options)
            self.tests.add(os.environ["PYTEST_CURRENT_TEST"])
            self.functions.add(name)
            return result

        return call


def main() -> int:
    os.environ.update(NETWORKX_TEST_BACKEND="maskmul", NETWORKX_FALLBACK_TO_NX="True")
    import maskmul.networkx as backend

    counter = Counter()
    names = [name for name in backend.__all__ if not name.lower().startswith("convert")]
    for name in names:
        setattr(backend, name, counter.counted(name, getattr(backend, name)))
    status = pytest.main(
        ["-q", "-p", "no:cacheprovider", "--pyargs", *(f"networkx.algorithms.{name}" for name in MODULES)]
    )
    called = f"{len(counter.functions)} of its {len(names)} functions"
    print(f"{len(counter.tests)} of NetworkX's tests ran on the backend, and called {called}")
    return status if counter.tests else 1


if __name__ == "__main__":
    sys.exit(main())
