"""Markdown tables of figures."""

from collections.abc import Callable, Iterable, Sequence

from .figures import Figure, mean_ratio, ratios

# With more inputs than this, a table has no column for each.
MAX_COLUMNS = 6


def markdown(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, cells)) + " |" for cells in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def grouped(figures: Iterable[Figure], key: Callable[[Figure], str]) -> dict[str, list[Figure]]:
    groups: dict[str, list[Figure]] = {}
    for figure in figures:
        groups.setdefault(key(figure), []).append(figure)
    return groups


def ratio_text(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 9.95 else 1 if ratio >= 0.995 else 2}f}x"


def cell(figure: Figure) -> str:
    milliseconds = figure.seconds * 1e3
    time = f"{milliseconds:.3g}" if milliseconds < 999 else f"{milliseconds:.0f}"
    return time if figure.ratio is None else f"{time} ({ratio_text(figure.ratio)})"


def peer_names(figures: Iterable[Figure]) -> str:
    return ", ".join(dict.fromkeys(figure.peer for figure in figures if figure.peer))


def listed(figures: list[Figure]) -> str:
    """Each case of a job, or the worst if they are many."""
    if len(figures) <= MAX_COLUMNS:
        return "; ".join(f"{figure.input}: {cell(figure)}" for figure in figures)
    worst = min(figures, key=lambda figure: figure.ratio or 0)
    return f"The worst of {len(figures)} is {worst.input}: {cell(worst)}"


def of_processor(processor: str, figures: list[Figure]) -> str:
    """A row for each job, and a column for each input if the jobs share a few."""
    jobs = grouped(figures, lambda figure: figure.job)
    inputs = list(grouped(figures, lambda figure: figure.input))
    has_columns = len(inputs) <= MAX_COLUMNS and 2 * len(figures) > len(jobs) * len(inputs)
    header = [f"On {processor}", *(inputs if has_columns else ["Cases"])]
    rows = []
    for job, of_job in jobs.items():
        cells = {figure.input: cell(figure) for figure in of_job}
        rows.append([job, *([cells.get(name, "") for name in inputs] if has_columns else [listed(of_job)])])
    if ratios(figures) and len(inputs) > 1:
        header.append("Mean")
        for row, of_job in zip(rows, jobs.values(), strict=True):
            row.append(ratio_text(mean_ratio(of_job)) if ratios(of_job) else "")
    if ratios(figures):
        if len({figure.peer for figure in figures if figure.peer}) == 1:
            header[0] += f", against {peer_names(figures)}"
        else:
            header.append("Against")
            for row, of_job in zip(rows, jobs.values(), strict=True):
                row.append(peer_names(of_job))
    return markdown(header, rows)


def of_section(section: str, figures: Iterable[Figure]) -> str:
    """A table for each processor, because their figures do not compare."""
    processors = grouped((figure for figure in figures if figure.section == section), lambda figure: figure.processor)
    return "\n\n".join(of_processor(processor, of_it) for processor, of_it in processors.items())
