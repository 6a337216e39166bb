"""A measured figure, and files of them."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    job: str
    input: str
    # maskmul's time.
    seconds: float
    # The quickest peer, and its time over maskmul's.
    peer: str | None = None
    ratio: float | None = None
    section: str = ""
    processor: str = ""


def ratios(figures: Iterable[Figure]) -> list[float]:
    return [figure.ratio for figure in figures if figure.ratio is not None]


def mean_ratio(figures: Iterable[Figure]) -> float:
    return statistics.geometric_mean(ratios(figures))


def merged(figures: Iterable[Figure]) -> list[Figure]:
    """A later figure takes the place of an earlier one of the same case on the same processor."""
    return list({(each.section, each.processor, each.job, each.input): each for each in figures}.values())


def load(path: Path) -> list[Figure]:
    return [Figure(**record) for record in json.loads(path.read_text())]


def add_to(path: Path, figures: list[Figure]) -> None:
    """The file has a line for each figure, so that its changes are easy to read."""

    def line(figure: Figure) -> str:
        fields = asdict(figure).items()
        return json.dumps(
            {name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in fields}
        )

    earlier = load(path) if path.exists() else []
    path.write_text("[\n" + ",\n".join(map(line, merged(earlier + figures))) + "\n]\n")
