"""The table that leads the page: each job against its best peer."""

from dataclasses import dataclass

from .figures import Figure, mean_ratio, ratios
from .tables import grouped, markdown, peer_names, ratio_text

MASKED = ["masked", "gpu-masked", "many-cores"]
ROW_WISE = ["rowwise", "gpu-rowwise"]
OPERATIONS = ["operations", "gpu-operations"]
GAP = ["gap", "gpu-graphs"]
GRAPHS = ["graphs", "real-graphs"]
GENERAL = ["distinct", "directed"]
SYMMETRIC = ["oriented", "support", "weighted", "tropical"]

# Each line's name, the sections that it draws on, and their jobs. With no jobs, it has them all.
HEADLINES: list[tuple[str, list[str], list[str]]] = [
    ("Masked product with no symmetry", MASKED, GENERAL),
    ("The same, capped to AVX2", MASKED, [f"{job}, AVX2" for job in GENERAL]),
    ("Masked product of a matrix and its transpose", MASKED, SYMMETRIC),
    ("The same, capped to AVX2", MASKED, [f"{job}, AVX2" for job in SYMMETRIC]),
    ("Triangle count, as a product", MASKED, ["count", "triangles"]),
    ("Sampled dense product (SDDMM)", MASKED, ["sddmm64"]),
    ("Unmasked product", ROW_WISE, ["square", "galerkin"]),
    ("Many searches at once; top-k products", ROW_WISE, ["frontier", "links", "names"]),
    ("Sparse times dense (SpMM)", OPERATIONS, ["spmm"]),
    ("Sparse times vector (SpMV)", OPERATIONS, ["spmv"]),
    ("Transpose", OPERATIONS, ["transpose"]),
    ("Element-wise operations", ["operations"], ["union", "intersection", "apply", "tril", "select"]),
    ("Reductions", ["operations"], ["reduce", "reduce_rows", "reduce_columns"]),
    ("Building a matrix", ["operations"], ["build", "sorted"]),
    ("Normalising, softmax, argmax, powers", ["rows"], []),
    ("Multigrid products", ["multigrid"], []),
    ("Breadth-first search", GAP, ["bfs"]),
    ("Shortest paths", GAP, ["sssp"]),
    ("Connected components", GAP, ["components"]),
    ("PageRank", GAP, ["pagerank"]),
    ("Betweenness", GAP, ["betweenness"]),
    ("Triangle count", GAP, ["triangles"]),
    ("Clustering, Jaccard, trusses", GRAPHS, ["clustering", "directed", "jaccard", "truss4"]),
    ("Cores, strong components, communities", GRAPHS, ["cores", "strong", "communities"]),
    ("Shortest-path trees and routes", GRAPHS, ["tree", "route"]),
    ("PageRank from seeds, or in fixed steps", GRAPHS, ["seeds", "iterations"]),
    ("Searches with little parallel work", ["paths"], []),
    ("Queries between edits", ["changing"], []),
    ("Python: `A @ B`", ["python"], ["square"]),
    ("Python: masked product", ["python"], GENERAL),
    ("Python: top-k product", ["python"], ["names"]),
    ("NetworkX back end, on a converted graph", ["networkx"], ["triangles", "k_truss", "betweenness"]),
    ("Reading and writing files", ["files"], []),
]


@dataclass(frozen=True)
class Line:
    job: str
    processor: str
    peers: str
    mean: float
    worst: float


def lines(figures: list[Figure]) -> list[Line]:
    """The lines of each processor stand together, and the GPUs come first."""
    found = []
    compared = sorted((each for each in figures if each.ratio), key=lambda each: not each.section.startswith("gpu-"))
    for processor, of_processor in grouped(compared, lambda figure: figure.processor).items():
        for name, sections, jobs in HEADLINES:
            cases = [each for each in of_processor if each.section in sections and (not jobs or each.job in jobs)]
            if cases:
                found.append(Line(name, processor, peer_names(cases), mean_ratio(cases), min(ratios(cases))))
    return found


def table(summary: list[Line]) -> str:
    """A loss is in bold."""

    def marked(ratio: float) -> str:
        return f"**{ratio_text(ratio)}**" if ratio < 0.995 else ratio_text(ratio)

    rows = [[line.job, line.processor, line.peers, marked(line.mean), marked(line.worst)] for line in summary]
    return markdown(["Job", "Processor", "Best peer", "Mean", "Worst"], rows) if rows else ""
