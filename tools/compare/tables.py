"""The figures as Markdown: a table for each series and collective, with a column for each size."""

from itertools import groupby

from figures import Case, Times, size_label


def number(time: float) -> str:
    return f"{time:.1f}" if time < 99.95 else f"{time:.0f}"


def table(times: Times, cases: list[Case]) -> list[str]:
    labels = list(dict.fromkeys(size_label(size) for size in sorted(c.bytes for c in cases)))
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for case in sorted(cases, key=lambda case: (case.ranks, case)):
        for library, time in times[case].items():
            key = (str(case.ranks), case.mode, case.buffers, case.type, library)
            rows.setdefault(key, {})[size_label(case.bytes)] = number(time)
    lines = [("ranks", "call", "buffers", "type", "library", *labels), ("---",) * (5 + len(labels))]
    lines += [(*key, *(cells.get(label, "") for label in labels)) for key, cells in rows.items()]
    return [f"| {' | '.join(line)} |" for line in lines]


def markdown(times: Times) -> str:
    lines = ["# Microseconds per call"]
    for (series, collective), cases in groupby(sorted(times), lambda case: case[:2]):
        lines += ["", f"## {collective}, {series}", "", *table(times, list(cases))]
    return "\n".join(lines) + "\n"
