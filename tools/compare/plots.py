"""A latency and a bandwidth plot for each collective and number of ranks."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from figures import Times, size_label

COLOURS = {"symmcoll": "#0072b2", "NCCL": "#009e73", "PyTorch": "#d55e00"}
MPI_COLOURS = ["#555555", "#cc79a7", "#e69f00"]

# By library and kind of buffer: sizes and microseconds.
Curves = dict[tuple[str, str], list[tuple[int, float]]]


def curves_of(times: Times, collective: str, ranks: int) -> Curves:
    """Calls in a graph; for MPI, which has none, the blocking ones."""
    curves: Curves = {}
    for case, libraries in sorted(times.items(), key=lambda item: item[0].bytes):
        for library, time in libraries.items():
            in_graph = (case.series, case.mode) == ("plain", "graph") and library in COLOURS
            if (case.collective, case.ranks, case.type) == (collective, ranks, "float32") and (
                in_graph or case.series == f"beside {library}"
            ):
                curves.setdefault((library, case.buffers), []).append((case.bytes, time))
    return curves


def plot(curves: Curves, title: str) -> Figure:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    latency, bandwidth = figure.subplots(1, 2)
    others = sorted({library for library, _ in curves} - set(COLOURS))
    colours = {name: MPI_COLOURS[i % len(MPI_COLOURS)] for i, name in enumerate(others)} | COLOURS
    for (library, buffers), points in sorted(curves.items(), reverse=True):
        sizes = [size for size, _ in points]
        style = {"color": colours[library], "linestyle": "--" if buffers == "window" else "-"}
        label = f"{library}, {buffers if library in COLOURS else 'blocking'}"
        latency.plot(sizes, [time for _, time in points], ".", label=label, **style)
        bandwidth.plot(sizes, [size / time / 1000 for size, time in points], ".", **style)
    latency.set(yscale="log", ylabel="microseconds per call")
    bandwidth.set(ylabel="size per time, GB/s", ylim=(0, None))
    for axes in (latency, bandwidth):
        axes.set_xscale("log", base=32)
        axes.xaxis.set_major_formatter(lambda size, _: size_label(size))
        axes.minorticks_off()
        axes.grid(color="#e0e0e0")
    latency.legend(fontsize="small")
    figure.suptitle(title)
    return figure


def draw(times: Times, folder: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "symmcoll"})
    for collective, ranks in sorted({(case.collective, case.ranks) for case in times}):
        curves = curves_of(times, collective, ranks)
        if curves:
            figure = plot(curves, f"{collective} of float32 in a graph, {ranks} ranks")
            figure.savefig(folder / f"{Path(collective).name}-{ranks}.svg", metadata={"Date": None})
