"""NetworkX's functions on the maskmul back end, beside its own, on real graphs. A first call converts the graph."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import scipy.sparse

from .. import inputs
from ..figures import Figure
from ..settings import Settings, require
from ..timing import Checksum, compare, in_process

TRUSS = 5
GRAPHS = ["facebook_combined", "email-Enron", "ca-CondMat", "as-caida20071105", "usroads"]
# NetworkX takes a minute or more over the betweenness of the others.
CASES = {"triangles": GRAPHS, "k_truss": GRAPHS, "betweenness": ["cryg2500", "bcsstk13"]}


def checksum(result: Any) -> Checksum:
    """Each value is weighted by its vertex, so that one in the wrong place is noticed."""
    values = result if isinstance(result, dict) else dict(result.degree)
    return {"entries": len(values), "sum": sum((vertex + 1) * value for vertex, value in values.items())}


def first_call(function: Callable[..., Any], graph: Any) -> Any:
    graph.__networkx_cache__.clear()
    return function(graph, backend="maskmul")


def run(settings: Settings) -> Iterator[Figure]:
    require("networkx", "maskmul")
    import networkx as nx
    from maskmul.networkx import convert_from_nx

    functions = {
        "triangles": nx.triangles,
        "k_truss": partial(nx.k_truss, k=TRUSS),
        "betweenness": nx.betweenness_centrality,
    }
    for job, names in settings.cases(CASES).items():
        for name in names:
            edges = scipy.sparse.triu(inputs.load(inputs.graph(settings, name, settings.seed_or(0))), format="coo")
            graph = nx.Graph(zip(edges.row.tolist(), edges.col.tolist(), strict=True))
            function = functions[job]
            own = {
                job: in_process(partial(function, convert_from_nx(graph)), checksum),
                f"{job}, first call": in_process(partial(first_call, function, graph), checksum),
            }
            peers = [("NetworkX", in_process(partial(function, graph), checksum))]
            yield from compare(settings, inputs.short_name(name), own, peers)
