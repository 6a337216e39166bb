"""The one way in which maskmul and its peers are timed and checked.

A turn is one run to warm up and then some repeats, of which the median counts. The two sides take turns with the same
number of repeats, and each side's better turn counts. A time counts only if the result's checksum is right.
"""

import math
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .figures import Figure
from .settings import Settings

# A turn has as many repeats as the slower side makes in this time, up to the most.
TURN_SECONDS = 3.0
MAX_REPEATS = 9
# A trial that is quicker than this is mostly the cost of being the first, so it is taken again with repeats.
QUICK_SECONDS = 0.05
# Of the peers' methods, the quickest in the trial takes turns, and so does the next if it is within this factor.
CLOSE_FACTOR = 1.3
# The relative error of a checksum, for the jobs that do more than add in another order.
TOLERANCES = {
    # It stops at a tolerance of its own.
    "pagerank": 1e-3,
    "seeds": 1e-6,
    # NetworKit's steps lose some of the rank of a vertex with no edge.
    "iterations": 1e-3,
    # Their terms are f32, or nearly cancel.
    **dict.fromkeys(["normalise_rows", "normalise_columns", "softmax", "power", "galerkin2", "galerkin3"], 1e-6),
}

Checksum = Mapping[str, float]


@dataclass(frozen=True)
class Timing:
    seconds: float
    checksum: Checksum = field(default_factory=dict)


# Takes a turn with that many repeats. With none, the time is that of the first run.
Runner = Callable[[int], Timing]
# Each peer's name, with one of its methods.
Peers = Sequence[tuple[str, Runner]]


def repeated(run: Callable[[], Timing]) -> Runner:
    """For a job that times one run of itself."""

    def turn(repeats: int) -> Timing:
        runs = [run() for _ in range(repeats + 1)]
        return Timing(statistics.median(each.seconds for each in runs[1:] or runs), runs[-1].checksum)

    return turn


def in_process(job: Callable[[], Any], checksum: Callable[[Any], Checksum] = lambda _: {}) -> Runner:
    """As in `maskmul --repeat`, freeing a result and taking its checksum are outside the time."""

    def turn(repeats: int) -> Timing:
        results: list[Any] = []

        def run() -> Timing:
            results.clear()
            start = time.perf_counter()
            results.append(job())
            return Timing(time.perf_counter() - start)

        return Timing(repeated(run)(repeats).seconds, checksum(results[0]))

    return turn


def unchecked(runner: Runner) -> Runner:
    """For a peer that does a job of the same cost, with another result."""
    return lambda repeats: Timing(runner(repeats).seconds)


def check(job: str, name: str, found: Checksum, wanted: Checksum) -> None:
    tolerance = TOLERANCES.get(job, 1e-9)
    if any(not math.isclose(found[key], wanted[key], rel_tol=tolerance) for key in found.keys() & wanted.keys()):
        raise SystemExit(f"{job} on {name} is wrong: {found}, where {wanted} is wanted")


def trial(runner: Runner) -> Timing:
    first = runner(0)
    return runner(3) if first.seconds < QUICK_SECONDS else first


def compare(
    settings: Settings,
    name: str,
    own: Mapping[str, Runner],
    peers: Peers,
    reference: Runner | None = None,
    repeats: int | None = None,
) -> Iterator[Figure]:
    """A figure on the input `name` for each job in `own`, all of which must give the peers' result.

    What no peer's checksum covers is checked against one run of `reference`.
    """
    first_job = next(iter(own))
    trials = [(trial(runner), peer, runner) for peer, runner in peers]
    trials.sort(key=lambda tried: tried[0].seconds)
    quickest = trials[0][0].seconds
    finalists = [(peer, runner) for timing, peer, runner in trials[:2] if timing.seconds <= CLOSE_FACTOR * quickest]
    if repeats is None:
        slower = max(quickest, trial(own[first_job]).seconds)
        # With an odd number, the median is one of the runs.
        repeats = min(int(TURN_SECONDS / slower) | 1, MAX_REPEATS)

    ours: dict[str, list[Timing]] = {job: [] for job in own}
    theirs: list[tuple[float, str]] = []
    for _ in range(settings.turns):
        for job, runner in own.items():
            ours[job].append(runner(repeats))
        theirs += [(runner(repeats).seconds, peer) for peer, runner in finalists]

    wanted = [timing.checksum for timing, _, _ in trials]
    found = [timing.checksum for timings in ours.values() for timing in timings]
    if not set(found[0]) <= set().union(*wanted):
        if reference is None:
            raise SystemExit(f"nothing confirms the result of {first_job} on {name}")
        wanted.append(reference(0).checksum)
    for checksum in found:
        for other in wanted:
            check(first_job, name, checksum, other)

    peer_seconds, peer = min(theirs)
    for job, timings in ours.items():
        seconds = min(timing.seconds for timing in timings)
        yield Figure(job, name, seconds, peer, peer_seconds / seconds)
