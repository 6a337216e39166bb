"""Graph algorithms, which answer in the user's own ids or names."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from maskmul import _native, arrays
from maskmul.arrays import Array, Sparse
from maskmul.engine import Engine, native_engine
from maskmul.tensors import Matrix

Vertex = int | str | np.integer[Any]


class Edges(NamedTuple):
    """A value for some pairs of vertices, as three columns. An undirected edge is listed once."""

    sources: Array
    targets: Array
    values: Array


class Tree(NamedTuple):
    """Each vertex's level, and its parent's position in `Graph.vertices`. Both are -1 if it is not reached."""

    levels: Array
    parents: Array


class Route(NamedTuple):
    """The vertices of a path, each with its distance from the first."""

    vertices: Array
    distances: Array


def _column(column: ArrayLike, what: str) -> Array | list[str]:
    """One end of every edge, as an array of integers or a list of names."""
    # NumPy would turn a list of names and numbers into names alone.
    array = np.array(column, dtype=object) if isinstance(column, list | tuple) else np.asarray(column)
    if array.ndim != 1:
        raise ValueError(f"the {what} must be one column, and they have the shape {array.shape}")
    if array.dtype.kind in "iu" or array.size == 0:
        return array
    items = array.tolist()
    is_named = isinstance(items[0], str)
    for position, item in enumerate(items):
        if not isinstance(item, str if is_named else int | np.integer):
            raise TypeError(f"the {what} must be all integers or all names, and the one at {position} is {item!r}")
    return items if is_named else np.array(items, dtype=object)


def _engine_ids(ids: Array, as_names: bool) -> Array | list[str]:
    return list(map(str, ids.tolist())) if as_names else arrays.plain(ids.astype(np.uint64, copy=False))


class Graph:
    """A graph from a square SciPy sparse array, in which every stored entry is an edge with its value as weight.

    It is undirected if the matrix equals its transpose, unless `directed` says otherwise. `read` and `from_edges` make
    one from a file and from columns.

    A result for each vertex is an array that is aligned with `vertices`. Triangles, clustering, trusses, cores,
    similarities and components take a graph as undirected, unweighted and without loops. Ctrl-C stops an algorithm.
    """

    #: The engine's ids are not negative, so if one of the user's is, all are given to it as names.
    _spells_ids = False

    def __init__(self, adjacency: Sparse, directed: bool | None = None) -> None:
        if not arrays.is_sparse(adjacency):
            kind = type(adjacency).__name__
            raise TypeError(f"a graph is made from a SciPy sparse array, `read` or `from_edges`, and this is a {kind}")
        self._native = arrays.with_repeats_added(lambda parts: _native.Graph.from_parts(parts, directed), adjacency)

    @classmethod
    def read(cls, path: str | os.PathLike[str], directed: bool | None = None) -> Graph:
        """The graph in a file of any kind that the command line reads, with the ids or names that it has there."""
        graph = cls.__new__(cls)
        graph._native = _native.Graph.read(path, directed)
        return graph

    @classmethod
    def from_edges(
        cls, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike | None = None, *, directed: bool = False
    ) -> Graph:
        """A graph from columns of integers or of names, such as lists, NumPy arrays or a pandas frame's columns."""
        graph = cls.__new__(cls)
        ends = [_column(sources, "sources"), _column(targets, "targets")]
        values = None if weights is None else np.array(weights, dtype=np.float64)
        shapes = [(len(column),) for column in ends] + ([] if values is None else [values.shape])
        if len(set(shapes)) > 1:
            raise ValueError(f"the columns must be equally long, and they have the shapes {shapes}")
        if isinstance(ends[0], np.ndarray) and isinstance(ends[1], np.ndarray):
            graph._spells_ids = any(np.min(column, initial=0) < 0 for column in ends)
            ends = [_engine_ids(np.asarray(column), graph._spells_ids) for column in ends]
        graph._native = _native.Graph.from_edges(ends[0], ends[1], values, directed)
        return graph

    @functools.cached_property
    def vertices(self) -> Array:
        """The ids, which ascend. Names, and ids of which one is negative, are in order of appearance."""
        listed = self._native.vertices()
        if self._spells_ids:
            listed = np.array([int(name) for name in listed], dtype=object)
        if isinstance(listed, list):
            vertices = np.array(listed, dtype=object)
        else:
            vertices = listed.astype(np.int64) if listed.max(initial=0) < 2**63 else listed
        vertices.flags.writeable = False
        return vertices

    @property
    def edges(self) -> int:
        """The number of edges, without their repeats, and in an undirected graph without self-loops."""
        return self._native.edges()

    @property
    def directed(self) -> bool:
        """Whether an edge leads only one way."""
        return self._native.is_directed()

    @property
    def adjacency(self) -> Matrix:
        """The matrix of the edges' weights, whose rows and columns are aligned with `vertices`."""
        return Matrix._of(self._native.adjacency())

    def row(self, vertex: Vertex) -> int:
        """The position of a vertex in `vertices`. It raises `KeyError` if there is none."""
        return self._native.row(vertex if isinstance(vertex, str) or vertex >= 0 else str(vertex))

    def _rows(self, vertices: Iterable[Vertex] | None) -> list[int] | None:
        if isinstance(vertices, str):
            raise TypeError(f"a list of vertices is needed here, such as [{vertices!r}]")
        return None if vertices is None else [self.row(vertex) for vertex in vertices]

    def _edges(self, columns: list[Array]) -> Edges:
        sources, targets, values = columns
        return Edges(self.vertices[sources], self.vertices[targets], values)

    def triangles(self, engine: Engine | None = None) -> int:
        """The number of triangles."""
        return self._native.triangles(native_engine(engine))

    def triangles_per_vertex(self, engine: Engine | None = None) -> Array:
        """The triangles that each vertex is in."""
        return self._native.triangles_per_vertex(native_engine(engine))

    def clustering(self, engine: Engine | None = None) -> Array:
        """For each vertex, the share of its pairs of neighbours that are joined."""
        return self._native.clustering(False, native_engine(engine))

    def directed_clustering(self, engine: Engine | None = None) -> Array:
        """The local clustering coefficient of LDBC Graphalytics, which counts each direction of an edge."""
        return self._native.clustering(True, native_engine(engine))

    def core_numbers(self, engine: Engine | None = None) -> Array:
        """For each vertex, the largest `k` whose core has it."""
        return self._native.core_numbers(native_engine(engine))

    def truss(self, k: int, engine: Engine | None = None) -> Edges:
        """The edges of the `k`-truss, each with the triangles that it is in there."""
        return self._edges(self._native.truss(k, native_engine(engine)))

    def truss_numbers(self, engine: Engine | None = None) -> Edges:
        """For each edge, the largest `k` whose truss has it."""
        return self._edges(self._native.truss_numbers(native_engine(engine)))

    def edge_similarity(self, *, cosine: bool = False, engine: Engine | None = None) -> Edges:
        """The Jaccard or the cosine similarity of the neighbours of the two ends of every edge."""
        return self._edges(self._native.similarity(cosine, None, native_engine(engine)))

    def most_similar(self, count: int, *, cosine: bool = False, engine: Engine | None = None) -> Edges:
        """For each vertex, the `count` others that are most like it, of those that share a neighbour with it."""
        return self._edges(self._native.similarity(cosine, count, native_engine(engine)))

    def components(self, engine: Engine | None = None) -> Array:
        """For each vertex, the first vertex of its connected component, ignoring directions."""
        return self.vertices[self._native.components(False, native_engine(engine))]

    def strong_components(self, engine: Engine | None = None) -> Array:
        """For each vertex, the first vertex of its strongly connected component."""
        return self.vertices[self._native.components(True, native_engine(engine))]

    def communities(self, iterations: int = 10, engine: Engine | None = None) -> Array:
        """For each vertex, its label after label propagation as LDBC Graphalytics defines it."""
        return self.vertices[self._native.communities(iterations, native_engine(engine))]

    def bfs_levels(self, source: Vertex, engine: Engine | None = None) -> Array:
        """The fewest edges from `source` to each vertex, or -1 if it cannot be reached."""
        return self._native.bfs_levels(self.row(source), native_engine(engine))

    def bfs(self, source: Vertex, engine: Engine | None = None) -> Tree:
        """As `bfs_levels`, with each vertex's parent. The source is its own."""
        return Tree(*self._native.bfs(self.row(source), native_engine(engine)))

    def shortest_paths(self, source: Vertex, engine: Engine | None = None) -> Array:
        """The least total weight from `source` to each vertex, or infinity. A negative cycle raises `ValueError`."""
        return self._native.shortest_paths(self.row(source), native_engine(engine))

    def shortest_route(self, source: Vertex, target: Vertex, engine: Engine | None = None) -> Route | None:
        """A shortest path between two vertices, or `None` if there is none. The search stops early."""
        rows, distances = self._native.shortest_route(self.row(source), self.row(target), native_engine(engine))
        return Route(self.vertices[rows], distances) if len(rows) else None

    def pagerank(
        self,
        damping: float = 0.85,
        tolerance: float = 1e-9,
        *,
        seeds: Iterable[Vertex] | None = None,
        iterations: int | None = None,
        engine: Engine | None = None,
    ) -> Array:
        """Each vertex's share of a random walk that picks edges by their weight, and jumps to `seeds` or anywhere.

        It stops after a step that changes the ranks by less than `tolerance` in all, or after exactly `iterations`.
        """
        return self._native.pagerank(damping, tolerance, self._rows(seeds), iterations, native_engine(engine))

    def betweenness(
        self, *, samples: int | None = None, sources: Iterable[Vertex] | None = None, engine: Engine | None = None
    ) -> Array:
        """For each vertex, the sum over pairs of others of the share of their shortest paths that pass through it.

        Length is counted in edges. `samples` estimates it from that many sources; `sources` follows only their paths.
        """
        if samples is not None and sources is not None:
            raise ValueError("give `samples` or `sources`, and not both")
        return self._native.betweenness(samples, self._rows(sources), native_engine(engine))

    def __repr__(self) -> str:
        return repr(self._native)
