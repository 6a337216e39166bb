"""The benchmark jobs, run through the command line."""

import json
import math
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

Report = dict[str, Any]


def run_json(command: list[str]) -> Report:
    """The JSON that a command prints, with the peak resident memory of its process as `peak_bytes`."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return {**json.loads(output), "peak_bytes": usage.ru_maxrss * 1024}


def dense_period(width: int) -> np.ndarray:
    """The five rows that repeat in the dense operand, D(i, k) = (i + 3k) % 5."""
    return (np.arange(5)[:, None] + 3 * np.arange(width)) % 5


class Jobs:
    """Runs jobs on graphs, which are generated into `folder` on first use unless a file of that name is there."""

    def __init__(self, maskmul: str, folder: Path, options: list[str], seed: int = 0) -> None:
        self.maskmul, self.folder, self.options, self.seed = maskmul, folder, options, seed
        folder.mkdir(parents=True, exist_ok=True)

    def graph(self, name: str, oriented: bool = False) -> str:
        path = self.folder / f"{name}{'.L' * oriented}.npz"
        if not path.exists():
            flags = ["--seed", str(self.seed), "-o", str(path), "--json"] + ["--oriented"] * oriented
            run_json([self.maskmul, "generate", name, *flags])
        return str(path)

    def vertices(self, name: str) -> int:
        with np.load(self.graph(name)) as archive:
            return int(archive["shape"][0])

    def dense(self, name: str, width: int) -> str:
        """The dense operand in f32, with a row for each vertex."""
        rows = self.vertices(name)
        path = self.folder / f"dense{rows}x{width}.npy"
        if not path.exists():
            period = dense_period(width).astype(np.float32)
            np.save(path, np.tile(period, (rows // 5 + 1, 1))[:rows])
        return str(path)

    def run(self, job: str, name: str, repeat: int = 5) -> Report:
        """A job is triangles, count, oriented, support, weighted, tropical, or sddmm and a width."""
        graph = self.graph(name, oriented=job in ("count", "oriented"))
        if job == "triangles":
            arguments = ["triangles", graph]
        else:
            operand, ring, element = graph, "plus_pair", "i64"
            if job.startswith("sddmm"):
                operand, ring, element = self.dense(name, int(job[5:])), "plus_times", "f32"
            elif job in ("weighted", "tropical"):
                ring, element = "plus_times" if job == "weighted" else "min_plus", "f64"
            arguments = ["mxm", operand, operand, "--transpose-b", "--mask", graph, "--structural"]
            arguments += ["--semiring", ring, "--type", element] + ["--reduce", "plus"] * (job == "count")
        report = run_json([self.maskmul, *arguments, *self.options, "--repeat", str(repeat), "--json"])
        report["sum"] = report.get("sum", report.get("value", report.get("triangles")))
        return report


def geometric_mean(ratios: Iterable[float]) -> float:
    logs = [math.log(ratio) for ratio in ratios]
    return math.exp(sum(logs) / len(logs))


def print_row(cells: Iterable[object], header: bool = False) -> None:
    texts = [str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |", flush=True)
    if header:
        print("|---" * len(texts) + "|")
