"""The products of applications, which `products` defines."""

from collections.abc import Iterator

from ..figures import Figure
from ..peers import scipy_products
from ..peers.recorded import SQUARED
from ..products import products
from ..programs import command, reference
from ..settings import Settings, require
from ..timing import compare
from .masked import beside_recorded

ON_CPU = {
    "square": ["mesh17", "kron14", "collab15", "urand16", "road21"],
    "galerkin": ["mesh20"],
    "frontier": ["kron18", "urand20"],
    "links": ["collab15", "kron14"],
    "names": ["names17"],
}
ON_GPU = {
    "square": SQUARED,
    "galerkin": ["mesh22"],
    "frontier": ["kron20"],
    "links": ["collab17", "kron15"],
    "names": ["names18"],
}


def in_turn(settings: Settings) -> Iterator[Figure]:
    require("suitesparse_graphblas")
    from ..peers import suitesparse

    suitesparse.start(settings.threads)
    for job, graphs in settings.cases(ON_CPU).items():
        for graph, product in products(settings, job, graphs, 11).items():
            if job == "names":
                peers = scipy_products.product_peers(product, settings.threads)
            else:
                peers = suitesparse.product_peers(product)
            words = product.arguments()
            yield from compare(
                settings, graph, {job: command(settings, words)}, peers, command(reference(settings), words)
            )


def on_gpu(settings: Settings) -> Iterator[Figure]:
    return beside_recorded(settings, ON_GPU, 7)
