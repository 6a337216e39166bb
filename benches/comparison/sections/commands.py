"""Each command as a process of its own. They have no peer, so `reference` checks their results."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import inputs
from ..figures import Figure
from ..programs import Report, maskmul, reference
from ..settings import Settings
from ..timing import Checksum, check, in_process

# G is the graph.
COMMANDS = [
    "mxm G G --mask G --structural",
    "triangles G",
    "clustering G",
    "clustering G --directed",
    "truss G -k 5",
    "truss G --max",
    "cores G",
    "jaccard G",
    "components G",
    "components G --strong",
    "communities G --iterations 5",
    "bfs G --source 1",
    "sssp G --source 1",
    "sssp G --source 1 --target 2",
    "pagerank G",
    "pagerank G --directed --weighted",
    "betweenness G --samples 16",
]
# These take seconds on a few cores, so only the GPU's cold start times them.
UNMASKED = ["mxm G G --reduce plus", "mxm G G --top 10", "jaccard G --top 5"]
REPEATS = 3


def words_of(command: str, graph: Path) -> list[object]:
    return [graph if word == "G" else word for word in command.split()]


def checksum(report: Report) -> Checksum:
    """The numbers that describe the result."""
    numbers = {name: value for name, value in report.items() if isinstance(value, int | float)}
    numbers |= {"highest": list(report["highest"][0].values())[-1]} if report.get("highest") else {}
    return {name: value for name, value in numbers.items() if not name.endswith(("seconds", "bytes"))}


def checked(settings: Settings, words: list[object], found: Checksum) -> None:
    check(str(words[0]), str(words[1]), found, checksum(maskmul(reference(settings), words)))


def whole(settings: Settings) -> Iterator[Figure]:
    """From the start of the process to its end, with its result written."""
    for command, graphs in settings.cases(dict.fromkeys(COMMANDS, ["collab6", "collab15", "collab18"])).items():
        for graph in graphs:
            words = [*words_of(command, inputs.graph(settings, graph, settings.seed_or(11))), "-o", os.devnull]
            timing = in_process(partial(maskmul, settings, words), checksum)(REPEATS)
            checked(settings, words, timing.checksum)
            yield Figure(command, inputs.short_name(graph), timing.seconds)


def cold(settings: Settings) -> Iterator[Figure]:
    """`first_seconds` with an empty kernel cache and NVRTC's own cache off, and then in a second process."""
    graph = inputs.graph(settings, (settings.graphs or ["kron18"])[0], settings.seed_or(0))
    for command in settings.chosen(COMMANDS + UNMASKED):
        words = words_of(command, graph)
        with tempfile.TemporaryDirectory() as cache:
            variables = {"MASKMUL_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
            reports = {name: maskmul(settings, words, variables) for name in ("Empty cache", "Filled cache")}
        checked(settings, words, checksum(reports["Empty cache"]))
        for name, report in reports.items():
            yield Figure(command, name, report["first_seconds"])
