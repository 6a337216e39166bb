"""Masked products, which `products` defines, and the triangle count.

`count` is the oriented product reduced to its sum. `triangles` is the command, whose time includes the orientation.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from .. import inputs, machine
from ..figures import Figure
from ..inputs import LARGE, SMALL
from ..peers import recorded
from ..peers.recorded import LARGEST, MEDIUM, Recorded
from ..products import Product, products
from ..programs import command
from ..settings import Settings, Skipped, require
from ..timing import compare

ON_CPU = dict.fromkeys(
    ["distinct", "directed", "oriented", "support", "weighted", "tropical", "triangles", "sddmm64"], SMALL
)
ON_GPU = {
    "distinct": LARGE,
    **dict.fromkeys(["directed", "unrelated"], MEDIUM),
    **dict.fromkeys(["count", "oriented", "support", "weighted", "tropical", "triangles"], LARGEST),
    **dict.fromkeys(["sddmm32", "sddmm64", "sddmm128"], LARGE),
}
ON_MANY_CORES = {"directed": ["kron18", "urand20", "mesh21", "collab18"]}


def cases(settings: Settings, job: str, graphs: list[str], seed: int) -> Mapping[str, Product | Path]:
    if job == "triangles":
        return inputs.side_by_side(partial(inputs.graph, settings, seed=settings.seed_or(seed)), graphs)
    return products(settings, "oriented" if job == "count" else job, graphs, seed)


def arguments(job: str, case: Product | Path) -> list[object]:
    if isinstance(case, Path):
        return ["triangles", case]
    return case.arguments() + ["--reduce", "plus"] * (job == "count")


def in_turn(settings: Settings) -> Iterator[Figure]:
    """A processor with AVX-512 also runs each job capped to AVX2, in the same turns."""
    require("suitesparse_graphblas")
    from ..peers import suitesparse

    suitesparse.start(settings.threads)
    caps = {"": {}, ", AVX2": {"MASKMUL_SIMD": "avx2"}} if machine.has_avx512(settings) else {"": {}}
    for job, graphs in settings.cases(ON_CPU).items():
        for graph, case in cases(settings, job, graphs, 0).items():
            own = {job + cap: command(settings, arguments(job, case), variables) for cap, variables in caps.items()}
            peers = suitesparse.triangle_peers(case) if isinstance(case, Path) else suitesparse.product_peers(case)
            yield from compare(settings, graph, own, peers)


def beside_recorded(settings: Settings, defaults: Mapping[str, list[str]], seed: int) -> Iterator[Figure]:
    peers = Recorded(settings, seed)
    for job, graphs in settings.cases(defaults).items():
        for graph, case in cases(settings, job, graphs, seed).items():
            yield peers.of_command(job, graph, arguments(job, case))


def on_gpu(settings: Settings) -> Iterator[Figure]:
    return beside_recorded(settings, ON_GPU, 0)


def on_many_cores(settings: Settings) -> Iterator[Figure]:
    if not recorded.has_times(machine.processor(settings)):
        raise Skipped("the times of MaskedSpGEMM were recorded on 16 Xeon cores")
    return beside_recorded(settings, ON_MANY_CORES, 7)
