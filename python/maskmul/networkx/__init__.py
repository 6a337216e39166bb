"""The NetworkX backend named `maskmul`, as in `nx.pagerank(G, backend="maskmul")`.

NetworkX looks here for a function of each algorithm's name. One that cannot give NetworkX's result for its arguments
raises `NotImplementedError` with the reason, and NetworkX then runs its own unless this backend was asked for by name.
"""

from maskmul.networkx.components import (
    connected_components,
    is_connected,
    is_strongly_connected,
    is_weakly_connected,
    number_connected_components,
    number_strongly_connected_components,
    number_weakly_connected_components,
    strongly_connected_components,
    weakly_connected_components,
)
from maskmul.networkx.convert import ConvertedGraph, convert_from_nx, convert_to_nx
from maskmul.networkx.paths import (
    betweenness_centrality,
    pagerank,
    single_source_bellman_ford_path_length,
    single_source_dijkstra_path_length,
    single_source_shortest_path_length,
)
from maskmul.networkx.triangles import clustering, core_number, jaccard_coefficient, k_truss, triangles

__all__ = [
    "ConvertedGraph",
    "betweenness_centrality",
    "clustering",
    "connected_components",
    "convert_from_nx",
    "convert_to_nx",
    "core_number",
    "is_connected",
    "is_strongly_connected",
    "is_weakly_connected",
    "jaccard_coefficient",
    "k_truss",
    "number_connected_components",
    "number_strongly_connected_components",
    "number_weakly_connected_components",
    "pagerank",
    "single_source_bellman_ford_path_length",
    "single_source_dijkstra_path_length",
    "single_source_shortest_path_length",
    "strongly_connected_components",
    "triangles",
    "weakly_connected_components",
]
