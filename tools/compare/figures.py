"""figures.csv: one time, of one library in one case, per line."""

import csv
from pathlib import Path
from typing import Mapping, NamedTuple


class Case(NamedTuple):
    series: str
    collective: str
    mode: str
    buffers: str
    type: str
    ranks: int
    bytes: int


class Figure(NamedTuple):
    case: Case
    library: str
    us: float


# By case and library, in microseconds.
Times = dict[Case, dict[str, float]]

COLUMNS = [*Case._fields, "library", "us"]


def case_of(row: Mapping[str, str]) -> Case:
    series, collective, mode, buffers, kind, ranks, size = (row[name] for name in Case._fields)
    return Case(series, collective, mode, buffers, kind, int(ranks), int(size))


def append(path: Path, figures: list[Figure]) -> None:
    with path.open("a", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        if file.tell() == 0:
            writer.writerow(COLUMNS)
        writer.writerows([*figure.case, figure.library, figure.us] for figure in figures)


def load(path: Path) -> Times:
    """A figure that was measured again replaces the earlier one."""
    times: Times = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file, restval="")
        if reader.fieldnames != COLUMNS:
            raise ValueError(f"{path}: line 1: expected {','.join(COLUMNS)}")
        for row in reader:
            try:
                time = float(row["us"])
                if None in row or not 0 < time < float("inf"):
                    raise ValueError("the line must end with a time above 0")
                times.setdefault(case_of(row), {})[row["library"]] = time
            except ValueError as error:
                raise ValueError(f"{path}: line {reader.line_num}: {error}") from None
    return times


def size_label(size: float) -> str:
    """To three digits, so that sizes cut to whole elements share a label."""
    units = ["B", "KiB", "MiB", "GiB"]
    while size >= 1000 and len(units) > 1:
        size /= 1024
        units.pop(0)
    return f"{float(f'{size:.3g}'):g} {units[0]}"
