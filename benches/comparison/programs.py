"""Runs maskmul's command line, and the programs in benches/."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from .settings import ROOT, Settings, Skipped
from .timing import Runner, Timing

Report = dict[str, Any]
# The fields of a report that describe its result, and their names in a checksum.
CHECKSUM = {
    **dict.fromkeys(["sum", "value", "triangles", "checksum"], "sum"),
    **{field: field for field in ["entries", "reached", "farthest"]},
}


def output_of(words: Iterable[object], variables: Mapping[str, str] | None = None) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env={**os.environ, **(variables or {})})
    if done.returncode != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return done.stdout


def run_json(words: Iterable[object], variables: Mapping[str, str] | None = None) -> Report:
    report: Report = json.loads(output_of(words, variables))
    return report


def timing_of(report: Report) -> Timing:
    return Timing(report["seconds"], {name: report[field] for field, name in CHECKSUM.items() if field in report})


def maskmul(settings: Settings, words: Iterable[object], variables: Mapping[str, str] | None = None) -> Report:
    options = ["--backend", settings.backend, "--threads", settings.threads, "--json"]
    return run_json([settings.maskmul, *words, *options], variables)


def command(settings: Settings, words: Sequence[object], variables: Mapping[str, str] | None = None) -> Runner:
    return lambda repeats: timing_of(maskmul(settings, [*words, "--repeat", repeats], variables))


def reference(settings: Settings) -> Settings:
    """Where no peer gives the result, the GPU's is checked against the CPU's, and that against one thread's."""
    return replace(settings, backend="cpu") if settings.backend == "gpu" else replace(settings, threads=1)


@cache
def built_by_cargo(name: str) -> Path:
    if shutil.which("cargo") is None:
        raise Skipped(f"there is no Cargo to build the program {name}, and no --benches")
    options = ["--manifest-path", ROOT / "Cargo.toml", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, output_of(["cargo", "bench", "--no-run", "--bench", name, *options]).splitlines())
    return next(Path(each["executable"]) for each in messages if each.get("target", {}).get("kind") == ["bench"])


def bench(settings: Settings, name: str, words: Iterable[object]) -> Report:
    program = settings.benches.resolve() / name if settings.benches else built_by_cargo(name)
    if not program.is_file():
        raise Skipped(f"{program} is missing")
    return run_json([program, *words], {"RAYON_NUM_THREADS": str(settings.threads)})


def bench_jobs(
    settings: Settings, name: str, file: Path, jobs: list[str], repeats: int, more: Sequence[object] = ()
) -> dict[str, Report]:
    """The reports of a program that follows benches/protocol."""
    return bench(settings, name, [file, settings.backend, ",".join(jobs), repeats, *more])


def bench_job(settings: Settings, name: str, file: Path, job: str, more: Sequence[object] = ()) -> Runner:
    return lambda repeats: timing_of(bench_jobs(settings, name, file, [job], repeats, more)[job])
