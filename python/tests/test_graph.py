"""`maskmul.Graph` and the NetworkX backend against NetworkX."""

from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from maskmul import Engine, Graph


def named(directed: bool) -> Any:
    graph = nx.gnm_random_graph(120, 500, seed=3, directed=directed)
    for number, (_, _, data) in enumerate(graph.edges(data=True)):
        data["weight"] = 1 + number % 7
    graph.add_node("alone")
    return nx.relabel_nodes(graph, {node: f"v{node * 37 % 120}" for node in range(120)})


def test_results_are_aligned_with_the_names_of_a_frame(engine: Engine) -> None:
    want = named(directed=True)
    want.remove_node("alone")
    frame = nx.to_pandas_edgelist(want)
    graph = Graph.from_edges(frame.source, frame.target, frame.weight, directed=True)

    def by_name(values: Any) -> dict[str, Any]:
        return dict(zip(graph.vertices, values.tolist(), strict=True))

    assert by_name(graph.pagerank(engine=engine)) == pytest.approx(nx.pagerank(want, tol=1e-12), abs=1e-8)
    assert by_name(graph.triangles_per_vertex(engine)) == nx.triangles(want.to_undirected())
    distances = {name: far for name, far in by_name(graph.shortest_paths("v0", engine)).items() if far < np.inf}
    assert distances == nx.single_source_dijkstra_path_length(want, "v0")
    route = graph.shortest_route("v0", "v1", engine)
    assert route is not None and nx.path_weight(want, route.vertices.tolist(), "weight") == distances["v1"]
    levels, parents = graph.bfs("v0", engine)
    assert np.all(levels[parents[levels > 0]] == levels[levels > 0] - 1)
    truss = graph.truss(3, engine)
    assert nx.utils.edges_equal(
        zip(truss.sources, truss.targets, strict=True), nx.k_truss(want.to_undirected(), 3).edges
    )


@pytest.mark.parametrize(
    "ids", [[5, 0, 9], [-7, 3, -(2**62)], [2**64 - 1, 1, 2**63], [-1, 2**64 - 1, 0], ["007", "7", "é"]]
)
def test_any_ids(ids: list[Any]) -> None:
    graph = Graph.from_edges(ids[:2], ids[1:], directed=True)
    assert dict(zip(graph.vertices.tolist(), graph.bfs_levels(ids[1]), strict=True)) == dict(
        zip(ids, [-1, 0, 1], strict=True)
    )
    with pytest.raises(KeyError, match="4"):
        graph.row(4)


def test_a_file_and_a_matrix(tmp_path: Path) -> None:
    (tmp_path / "edges.csv").write_text("source,target\nann,bo\nbo,cy\ncy,ann\ndi,ed\n")
    graph = Graph.read(tmp_path / "edges.csv")
    assert graph.triangles() == 1 and graph.components().tolist() == ["ann", "ann", "ann", "di", "di"]
    symmetric = graph.adjacency.to_scipy()
    assert not Graph(symmetric).directed and Graph(symmetric[[3, 1, 2, 0, 4]]).directed


def test_bad_columns_name_their_cause() -> None:
    with pytest.raises(TypeError, match="the one at 1 is"):
        Graph.from_edges(pd.Series(["a", None]), ["b", "c"])
    with pytest.raises(ValueError, match="equally long"):
        Graph.from_edges([1, 2], [3, 4], [1.0])


BOTH = [
    ("single_source_shortest_path_length", ["v0", 2]),
    ("single_source_dijkstra_path_length", ["v0", 9]),
    ("single_source_bellman_ford_path_length", ["v0"]),
    ("betweenness_centrality", []),
    ("pagerank", [0.9, {"v1": 2, "v2": 2}, 1000, 1e-12]),
]
UNDIRECTED = [
    ("triangles", []),
    ("clustering", [["v1", "v2"]]),
    ("core_number", []),
    ("number_connected_components", []),
]
DIRECTED = [("number_strongly_connected_components", []), ("is_weakly_connected", [])]


@pytest.mark.parametrize(
    ("directed", "name", "arguments"),
    [(False, *case) for case in BOTH + UNDIRECTED] + [(True, *case) for case in BOTH + DIRECTED],
)
def test_the_backend_gives_the_results_of_networkx(directed: bool, name: str, arguments: list[Any]) -> None:
    function = getattr(nx, name)
    got = function(named(directed), *arguments, backend="maskmul")
    assert got == pytest.approx(function(named(directed), *arguments), abs=1e-8)


def test_the_backends_graphs_sets_and_pairs() -> None:
    graph = named(directed=False)
    assert nx.utils.graphs_equal(nx.k_truss(graph, 3, backend="maskmul"), nx.k_truss(graph, 3))
    graph = named(directed=False)
    assert list(nx.connected_components(graph, backend="maskmul")) == list(nx.connected_components(graph))
    pairs = [(u, v) for u in list(graph)[-9:] for v in graph]
    got = nx.jaccard_coefficient(named(directed=False), pairs, backend="maskmul")
    assert list(got) == list(nx.jaccard_coefficient(graph, pairs))


def test_the_backend_declines_what_it_cannot_give() -> None:
    with pytest.raises(NotImplementedError, match="maskmul"):
        nx.clustering(named(directed=False), weight="weight", backend="maskmul")
    with pytest.raises(NotImplementedError, match="maskmul"):
        nx.pagerank(nx.MultiGraph([(0, 1), (0, 1)]), backend="maskmul")
