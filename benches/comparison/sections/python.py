"""`maskmul.mxm` on SciPy's arrays, with its conversions, beside Python's own products and beside Rust."""

from collections.abc import Iterator
from functools import partial

from scipy.sparse import csr_array

from ..figures import Figure
from ..inputs import stored
from ..peers.scipy_products import Operands, checksum, product_peers
from ..products import Product, products
from ..programs import command
from ..settings import Settings, require
from ..timing import Runner, compare, in_process

# SciPy computes the whole product before it masks, so these are small enough for that.
CASES = {
    "square": ["kron13", "urand15", "mesh16", "road20", "collab14"],
    "distinct": ["kron14", "urand16", "mesh17", "road20", "collab14"],
    "directed": ["kron14", "urand17", "mesh18", "road20", "collab15"],
    "names": ["names17"],
}
TINY_REPEATS = 2001


def from_python(settings: Settings, product: Product) -> Runner:
    require("maskmul")
    import maskmul

    operands = Operands.of(product)
    engine = maskmul.Engine("cpu", threads=settings.threads)
    call = partial(maskmul.mxm, operands.a, operands.b, mask=operands.mask, top=product.top, engine=engine)
    return in_process(call, checksum)


def cases(settings: Settings) -> Iterator[tuple[str, str, Product]]:
    require("maskmul")
    for job, graphs in settings.cases(CASES).items():
        for graph, product in products(settings, job, graphs, 0).items():
            yield job, graph, product


def beside_peers(settings: Settings) -> Iterator[Figure]:
    for job, graph, product in cases(settings):
        own = {job: from_python(settings, product)}
        yield from compare(settings, graph, own, product_peers(product, settings.threads))


def beside_rust(settings: Settings) -> Iterator[Figure]:
    """Rust's time is that of the command line on resident operands."""

    def beside(job: str, name: str, product: Product, repeats: int | None = None) -> Iterator[Figure]:
        rust = [("Rust", command(settings, product.arguments()))]
        return compare(settings, name, {job: from_python(settings, product)}, rust, repeats=repeats)

    for job, graph, product in cases(settings):
        yield from beside(job, graph, product)
    if settings.chosen(["tiny"]):
        a = stored(settings, "tiny.npz", lambda: csr_array([[0.0, 2.0, 9.0], [0.0, 0.0, 3.0], [4.0, 0.0, 0.0]]))
        yield from beside("tiny", "3 by 3 under a mask", Product(a, a, a), TINY_REPEATS)
