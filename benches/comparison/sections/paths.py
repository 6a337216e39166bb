"""Searches of graphs that have little parallel work, beside SciPy's.

They start at the first vertex of the highest degree.

path    one path of a million vertices
fan     a path of 300,000, and a longer direct edge from its start to each of them
spread  a grid of a million, with weights from 1e-9 to 1e9
closed  the same with weights below 1, and one of 1e15
tube    a triangulated tube of 100,000, ten vertices round
"""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csgraph, csr_array

from .. import inputs
from ..figures import Figure
from ..programs import command
from ..settings import Settings
from ..timing import Checksum, compare, in_process

VERTICES = {"path": 1_000_000, "fan": 300_000, "spread": 1_000_000, "closed": 1_000_000, "tube": 100_000}


def edges(kind: str, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    vertices = np.arange(count)
    if kind == "path":
        return vertices[:-1], vertices[1:], np.ones(count - 1)
    if kind == "fan":
        far = vertices[2:]
        return np.r_[vertices[:-1], 0 * far], np.r_[vertices[1:], far], np.r_[np.ones(count - 1), 3.0 * far]
    if kind == "tube":
        ring = vertices.reshape(-1, 10)
        beside = np.roll(ring, 1, axis=1)
        sources = np.r_[ring.ravel(), ring[:-1].ravel(), ring[:-1].ravel()]
        return sources, np.r_[beside.ravel(), ring[1:].ravel(), beside[1:].ravel()], np.ones(len(sources))
    cell = vertices.reshape(round(count**0.5), -1)
    sources = np.r_[cell[:, :-1].ravel(), cell[:-1].ravel()]
    targets = np.r_[cell[:, 1:].ravel(), cell[1:].ravel()]
    random = np.random.default_rng(0)
    if kind == "spread":
        return sources, targets, 10 ** random.uniform(-9, 9, len(sources))
    return sources, targets, np.r_[random.random(len(sources) - 1), 1e15]


def graph(kind: str) -> csr_array:
    sources, targets, weights = edges(kind, VERTICES[kind])
    one_way = csr_array((weights, (sources.astype(np.int32), targets.astype(np.int32))), shape=(VERTICES[kind],) * 2)
    return csr_array(one_way + one_way.T)


def of_distances(distances: np.ndarray) -> Checksum:
    finite = distances[np.isfinite(distances)]
    return {"reached": len(finite), "farthest": finite.max()}


def run(settings: Settings) -> Iterator[Figure]:
    for name, jobs in settings.cases_by_graph(dict.fromkeys(["bfs", "sssp"], list(VERTICES))).items():
        if name in VERTICES:
            path = inputs.stored(settings, f"{name}.npz", partial(graph, name))
        else:
            path = inputs.graph(settings, name, settings.seed_or(0))
        matrix = inputs.load(path)
        source = int(inputs.degrees(path).argmax())
        peers = {
            "bfs": in_process(
                partial(csgraph.breadth_first_order, matrix, source), lambda tree: {"reached": len(tree[0])}
            ),
            "sssp": in_process(partial(csgraph.dijkstra, matrix, indices=source), of_distances),
        }
        for job in jobs:
            # With an output, a breadth-first search finds parents, as SciPy's does.
            words = [job, path, "--source", source] + ["-o", os.devnull] * (job == "bfs")
            own = {job: command(settings, words)}
            yield from compare(settings, inputs.short_name(name), own, [("SciPy", peers[job])])
