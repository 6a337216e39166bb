"""What the command line asks for."""

import argparse
import importlib.util
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Skipped(Exception):
    """A section cannot run on this machine. The message says why."""


def require(*modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise Skipped(f"the Python package {module} is not installed")


@dataclass(frozen=True)
class Settings:
    maskmul: Path
    benches: Path | None
    gap: Path | None
    data: Path | None
    folder: Path
    threads: int
    turns: int
    jobs: list[str] | None
    graphs: list[str] | None
    seed: int | None
    backend: str = "cpu"

    @staticmethod
    def from_arguments(args: argparse.Namespace) -> "Settings":
        options = {field.name: getattr(args, field.name) for field in fields(Settings) if field.name in args}
        return Settings(**{**options, "maskmul": args.maskmul.resolve()})

    def chosen(self, jobs: Iterable[str]) -> list[str]:
        return [job for job in jobs if self.jobs is None or job in self.jobs]

    def cases(self, defaults: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """The graphs of each chosen job."""
        return {job: self.graphs or defaults[job] for job in self.chosen(defaults)}

    def cases_by_graph(self, defaults: Mapping[str, list[str]]) -> dict[str, list[str]]:
        """The chosen jobs of each graph, for a section that loads a graph once."""
        jobs: dict[str, list[str]] = {}
        for job, graphs in self.cases(defaults).items():
            for graph in graphs:
                jobs.setdefault(graph, []).append(job)
        return jobs

    def seed_or(self, default: int) -> int:
        return default if self.seed is None else self.seed
