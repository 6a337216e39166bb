#!/usr/bin/env python3
"""Checks every graph command against NetworkX, on seeded random graphs and on any edge lists that are named."""

import argparse
import csv
import json
import math
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import networkx as nx

Table = dict[Any, Any]


class Case:
    """One graph, written to a file with its edges shuffled."""

    def __init__(self, command: list[str], folder: Path, graph: nx.Graph, chance: random.Random) -> None:
        self.command = command
        self.path = folder / "graph.txt"
        self.output = folder / "out.csv"
        self.graph = graph
        self.chance = chance
        self.simple = nx.Graph(graph)
        self.simple.remove_edges_from(list(nx.selfloop_edges(self.simple)))
        self.way = "--directed" if graph.is_directed() else "--undirected"

        # Some edges are listed again with more weight, which shortest paths must pass over and PageRank must add.
        edges = list(graph.edges(data="weight"))
        edges += [(u, v, weight + 2) for u, v, weight in chance.sample(edges, chance.choice([0, len(edges) // 4]))]
        self.repeated = nx.MultiDiGraph() if graph.is_directed() else nx.MultiGraph()
        self.repeated.add_weighted_edges_from(edges)
        chance.shuffle(edges)
        self.path.write_text("".join(f"{u} {v} {weight}\n" for u, v, weight in edges))

    def run(self, name: str, *options: object, keys: int = 1) -> tuple[Table, Table]:
        """The summary, and the rows of the CSV by their first `keys` fields."""
        words = [*self.command, name, self.path, *options, "-o", self.output, "--json", "--no-header"]
        done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        with self.output.open(newline="") as file:
            rows = list(csv.reader(file))[1:]
        return json.loads(done.stdout), {tuple(row[:keys]) if keys > 1 else row[0]: row[keys:] for row in rows}

    def values(self, name: str, *options: object) -> Table:
        return {vertex: float(row[0]) for vertex, row in self.run(name, *options)[1].items()}

    def edges(self, name: str, *options: object) -> Table:
        return {frozenset(ends): float(row[0]) for ends, row in self.run(name, *options, keys=2)[1].items()}

    def check_triangles(self) -> None:
        same(self.values("triangles"), nx.triangles(self.simple))
        same(self.values("clustering"), nx.clustering(self.simple))

    def check_directed_clustering(self) -> None:
        """NetworkX has another coefficient for directed graphs, and Graphalytics' is the density of a neighbourhood."""
        graph: nx.DiGraph = nx.DiGraph(self.graph)
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        want = {vertex: nx.density(graph.subgraph(self.simple[vertex])) for vertex in graph}
        same(self.values("clustering", self.way), want)

    def check_trusses(self) -> None:
        numbers, truss, k = {}, self.simple, 2
        while truss.number_of_edges():
            numbers.update({frozenset(edge): k for edge in truss.edges})
            if k in (2, 3, 5):
                support = {frozenset((u, v)): len(truss[u].keys() & truss[v].keys()) for u, v in truss.edges}
                same(self.edges("truss", "-k", k), support)
            k += 1
            truss = nx.k_truss(truss, k)
        same(self.edges("truss", "--max"), numbers)

    def check_cores(self) -> None:
        same(self.values("cores"), nx.core_number(self.simple))

    def check_similarity(self) -> None:
        near = {vertex: set(self.simple[vertex]) for vertex in self.simple}
        jaccard = nx.jaccard_coefficient(self.simple, self.simple.edges)
        same(self.edges("jaccard"), {frozenset((u, v)): value for u, v, value in jaccard})
        cosine = [(u, v, len(near[u] & near[v]) / math.sqrt(len(near[u]) * len(near[v]))) for u, v in self.simple.edges]
        same(self.edges("jaccard", "--cosine"), {frozenset((u, v)): value for u, v, value in cosine})
        found: Table = {vertex: {} for vertex in near}
        for (u, v), row in self.run("jaccard", "--top", 3, keys=2)[1].items():
            found[u][v] = float(row[0])
        for u in self.chance.sample(sorted(near), min(len(near), 100)):
            pairs = [(u, v) for v in set().union(*(near[w] for w in near[u])) - {u}]
            alike = {v: value for _, v, value in nx.jaccard_coefficient(self.simple, pairs)}
            same(found[u], {v: alike[v] for v in found[u]})
            same(dict(enumerate(sorted(found[u].values()))), dict(enumerate(sorted(alike.values())[-3:])))

    def check_components(self) -> None:
        self.same_parts(nx.connected_components(self.simple))
        if self.graph.is_directed():
            self.same_parts(nx.strongly_connected_components(nx.DiGraph(self.graph)), "--strong")

    def same_parts(self, want: Iterator[set[str]], *options: str) -> None:
        summary, rows = self.run("components", *options)
        parts: Table = {}
        for vertex, (first,) in rows.items():
            parts.setdefault(first, set()).add(vertex)
        assert {frozenset(part) for part in parts.values()} == set(map(frozenset, want))
        assert summary["components"] == len(parts) and all(first in part for first, part in parts.items())

    def check_communities(self) -> None:
        def order(name: str) -> tuple[int, str]:
            return (int(name), "") if name.isdigit() else (2**64, name)

        rounds = self.chance.choice([1, 2, 5, 12])
        labels = {vertex: vertex for vertex in self.graph}
        for _ in range(rounds):
            votes = {v: Counter(labels[u] for u in nx.all_neighbors(self.graph, v) if u != v) for v in self.graph}
            ranked = {v: [(-count, order(label), label) for label, count in votes[v].items()] for v in self.graph}
            labels = {v: min(ranked[v])[2] if ranked[v] else labels[v] for v in self.graph}
        summary, rows = self.run("communities", self.way, "--iterations", rounds)
        assert {vertex: row[0] for vertex, row in rows.items()} == labels
        assert summary["communities"] == len(set(labels.values()))

    def check_searches(self) -> None:
        source = self.chance.choice(sorted(self.graph))
        tree = self.run("bfs", self.way, "--source", source)[1]
        levels = nx.single_source_shortest_path_length(self.graph, source)
        same({vertex: int(row[0]) for vertex, row in tree.items()}, levels)
        for vertex, (_, parent) in tree.items():
            leads = self.graph.has_edge(parent, vertex) and levels[parent] + 1 == levels[vertex]
            assert leads or vertex == parent == source
        try:
            distances = nx.single_source_bellman_ford_path_length(self.graph, source)
        except nx.NetworkXUnbounded:
            distances = None
        target = self.chance.choice(sorted(self.graph))
        try:
            tree = self.run("sssp", self.way, "--source", source)[1]
            summary, route = self.run("sssp", self.way, "--source", source, "--target", target)
        except RuntimeError as error:
            assert distances is None and "cycle of negative weight" in str(error), error
            return
        same({vertex: float(row[0]) for vertex, row in tree.items()}, distances or {})
        for vertex, (distance, parent) in tree.items():
            weight = 0 if vertex == source else self.graph[parent][vertex]["weight"]
            assert float(tree[parent][0]) + weight == float(distance) and (parent == vertex) == (vertex == source)
        assert nx.is_directed_acyclic_graph(nx.DiGraph((row[1], v) for v, row in tree.items() if v != source))
        want = [target] if target in tree else []
        while want and want[0] != source:
            want.insert(0, tree[want[0]][1])
        assert list(route.items()) == [(vertex, tree[vertex]) for vertex in want]
        assert [str(vertex) for vertex in summary["route"]] == want

    def check_centrality(self) -> None:
        same(self.values("pagerank", self.way), nx.pagerank(self.graph, weight=None, tol=1e-15, max_iter=1000))
        seeds = self.chance.sample(sorted(self.graph), min(len(self.graph), self.chance.choice([1, 3])))
        ranks = nx.pagerank(self.graph, personalization=dict.fromkeys(seeds, 1), weight=None, tol=1e-15, max_iter=1000)
        same(self.values("pagerank", self.way, "--seeds", ",".join(seeds)), ranks)
        if len(self.graph) <= 1000:
            step = nx.google_matrix(self.graph, weight=None)
            ranks = dict(zip(self.graph, step.mean(axis=0) @ step @ step, strict=True))
            same(self.values("pagerank", self.way, "--iterations", 3), ranks)
        if all(weight >= 0 for *_, weight in self.graph.edges(data="weight")):
            ranks = nx.pagerank(self.repeated, tol=1e-15, max_iter=1000)
            same(self.values("pagerank", self.way, "--weighted"), ranks)
        if len(self.graph) <= 300:
            same(self.values("betweenness", self.way), nx.betweenness_centrality(self.graph, normalized=False))
        else:
            sources = self.chance.sample(sorted(self.graph), 5)
            want = nx.betweenness_centrality_subset(self.graph, sources, self.graph, normalized=False)
            same(self.values("betweenness", self.way, "--sources", ",".join(sources)), want)

    def check_files_that_networkx_writes(self) -> None:
        writers: list[tuple[str, Callable[[nx.Graph, Path], object], list[str]]] = [
            ("graph.adjlist", nx.write_adjlist, []),
            ("graph.edgelist", nx.write_edgelist, ["--no-header"]),
        ]
        want = [len(self.simple), self.simple.number_of_edges(), sum(nx.triangles(self.simple).values()) // 3]
        for name, write, options in writers:
            path = self.path.with_name(name)
            write(self.graph, path)
            words = [*self.command, "triangles", str(path), "--json", *options]
            report = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
            assert [report["vertices"], report["edges"], report["triangles"]] == want, name


def same(found: Table, want: Table) -> None:
    assert found.keys() == want.keys(), list(found.keys() ^ want.keys())[:5]
    for key, value in want.items():
        assert math.isclose(found[key], value, rel_tol=1e-9, abs_tol=1e-8), (key, found[key], value)


def random_graph(seed: int) -> tuple[str, nx.Graph]:
    chance = random.Random(seed)
    size = chance.choice([6, 12, 40, 150, 700])
    shape = [
        nx.gnm_random_graph(size, size // 2 + 1, seed),
        nx.gnm_random_graph(size, size * 4, seed),
        nx.powerlaw_cluster_graph(size, 5, 0.8, seed),
        nx.relaxed_caveman_graph(size // 6 + 1, 9, 0.15, seed),
        nx.watts_strogatz_graph(size, 2, 0.03, seed),
    ][seed % 5]
    name = chance.choice([str, lambda v: str(2**64 - 1 - v * 2**40), lambda v: f"v{v}"])
    height = {vertex: chance.randrange(9) for vertex in shape}
    weigh = chance.choice(
        [
            lambda u, v: 1,
            lambda u, v: chance.randrange(5),
            lambda u, v: chance.expovariate(1) ** 3,
            lambda u, v: chance.randrange(-1, 30),
            lambda u, v: chance.randrange(3) + height[u] - height[v],
        ]
    )
    graph = nx.DiGraph() if seed % 2 else nx.Graph()
    for u, v in [*shape.edges, (0, 0)]:
        for a, b in chance.choice([[(u, v)], [(v, u)], [(u, v), (v, u)]]):
            graph.add_edge(name(a), name(b), weight=weigh(a, b))
    return f"seed {seed}", graph


def real_graphs(paths: list[Path]) -> Iterator[tuple[str, nx.Graph]]:
    for path in paths:
        for kind in (nx.Graph, nx.DiGraph):
            graph = nx.read_edgelist(path, create_using=kind, data=False)
            nx.set_edge_attributes(graph, {(u, v): 1 + (int(u) + int(v)) % 7 for u, v in graph.edges}, "weight")
            yield f"{path.name} as a {kind.__name__}", graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maskmul", help="the binary")
    parser.add_argument("files", nargs="*", type=Path, help="edge lists with numbers for ids")
    parser.add_argument("--random", type=int, default=50, help="how many random graphs")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--only", default="", help="a pattern for the names of the checks to run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, graph in [*map(random_graph, range(args.random)), *real_graphs(args.files)]:
            case = Case([args.maskmul, "--backend", args.backend], Path(folder), graph, random.Random(name))
            for check in (check for check in dir(case) if check.startswith("check_") and re.search(args.only, check)):
                try:
                    getattr(case, check)()
                except Exception as error:
                    raise SystemExit(f"{check} fails on {name}: {error!r}") from error
    print(f"{args.random + 2 * len(args.files)} graphs agree with NetworkX on the {args.backend}")


if __name__ == "__main__":
    main()
