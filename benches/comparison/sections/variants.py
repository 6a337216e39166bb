"""Products that differ a little from a fast one, beside that one. A ratio far below 1 is a cliff."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from .. import inputs
from ..figures import Figure
from ..peers.recorded import MEDIUM
from ..products import MAKERS, Product
from ..programs import command, reference
from ..settings import Settings
from ..timing import compare, unchecked

WIDTH = 64
# Each job, and the name of the fast product that it is near.
BASELINES = {
    "thinned": "distinct",
    "unrelated": "unrelated by column",
    "a row missing": "a full matrix",
    "30% holes": "a full matrix",
}


def times_dense(settings: Settings, graph: str, seed: int, job: str) -> Product:
    """The graph times 64 columns of f32, which are full or have holes."""
    a = inputs.graph(settings, graph, seed)
    rows = len(inputs.degrees(a))

    def operand() -> object:
        full = 1 + inputs.dense_operand(rows, WIDTH)
        if job == "a row missing":
            return csr_array(full * (np.arange(rows) != 5)[:, None])
        return csr_array(full * (np.random.default_rng(0).random(full.shape) < 0.7)) if job == "30% holes" else full

    suffix = "npy" if job == "a full matrix" else "npz"
    return Product(a, inputs.stored(settings, f"{rows}x{WIDTH} {job}.{suffix}".replace(" ", "-"), operand), type="f32")


def pair(settings: Settings, job: str, graph: str) -> list[list[object]]:
    seed = settings.seed_or(0)
    if job in MAKERS:
        both = [MAKERS[name.replace(" ", "_")](settings, graph, seed) for name in (job, BASELINES[job])]
    else:
        both = [times_dense(settings, graph, seed, name) for name in (job, BASELINES[job])]
    return [product.arguments() for product in both]


def run(settings: Settings) -> Iterator[Figure]:
    defaults = dict.fromkeys(["thinned", "unrelated"], MEDIUM if settings.backend == "gpu" else inputs.SMALL)
    defaults |= dict.fromkeys(["a row missing", "30% holes"], ["kron18", "mesh18"])
    for job, graphs in settings.cases(defaults).items():
        for graph, (variant, fast) in inputs.side_by_side(partial(pair, settings, job), graphs).items():
            peers = [(BASELINES[job], unchecked(command(settings, fast)))]
            own = {job: command(settings, variant)}
            yield from compare(settings, graph, own, peers, command(reference(settings), variant))
