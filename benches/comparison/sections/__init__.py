"""The sections, in the order of the page. Each makes figures, or raises `Skipped`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..figures import Figure
from ..settings import Settings
from . import (
    changing,
    commands,
    files,
    gap,
    graphs,
    masked,
    multigrid,
    networkx_backend,
    operations,
    paths,
    planner,
    python,
    ranks,
    rows,
    rowwise,
    variants,
)


@dataclass(frozen=True)
class Section:
    title: str
    run: Callable[[Settings], Iterable[Figure]]
    backend: str = "cpu"
    # By default, those of `--threads`.
    threads: int | None = None


SECTIONS = {
    "masked": Section("Masked products on the CPU", masked.in_turn),
    "gpu-masked": Section("Masked products on the GPU", masked.on_gpu, "gpu"),
    "many-cores": Section("Masked products on 16 cores", masked.on_many_cores),
    "variants": Section("Products that differ a little from a fast one", variants.run),
    "gpu-variants": Section("The same products on the GPU", variants.run, "gpu"),
    "rowwise": Section("Row-wise products on the CPU", rowwise.in_turn),
    "gpu-rowwise": Section("Row-wise products on the GPU", rowwise.on_gpu, "gpu"),
    "multigrid": Section("Multigrid products on one thread", multigrid.run, threads=1),
    "planner": Section("The planner's choice beside the better method", planner.run, threads=1),
    "operations": Section("Other operations on the CPU", operations.in_turn),
    "gpu-operations": Section("Other operations on the GPU", operations.on_gpu, "gpu"),
    "rows": Section("Normalising, softmax, argmax and powers", rows.run),
    "gap": Section("The jobs of the GAP Benchmark Suite on the CPU", gap.in_turn),
    "gpu-graphs": Section("The same jobs on the GPU", gap.on_gpu, "gpu"),
    "graphs": Section("Other graph algorithms", graphs.on_generated),
    "real-graphs": Section("The same algorithms on real graphs", graphs.on_real),
    "paths": Section("Searches with little parallel work", paths.run),
    "changing": Section("Queries between edits", changing.streams),
    "pending": Section("Queries straight after an edit, beside those with none", changing.pending),
    "resize": Section("Resizing and concatenating", changing.resizes),
    "python": Section("Products from Python", python.beside_peers),
    "binding": Section("Python beside Rust", python.beside_rust),
    "networkx": Section("The NetworkX back end", networkx_backend.run),
    "files": Section("Reading and writing files", files.run),
    "commands": Section("Whole processes, with their reading and writing", commands.whole),
    "gpu-commands": Section("Whole processes on the GPU", commands.whole, "gpu"),
    "gpu-cold": Section("The first run on the GPU", commands.cold, "gpu"),
    "ranks": Section("The triangle count on MPI ranks", ranks.run, threads=1),
}
