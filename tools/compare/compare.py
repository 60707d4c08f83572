#!/usr/bin/env python3
"""Times symmcoll beside NCCL, MPI and PyTorch, then writes tables and plots from the CSV."""

import argparse
import csv
import io
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

import figures
import plots
import tables

SIZES = "4,16,1K,16K,128K,1M,16M,128M"
FEW_BYTES = [16 << 10, 1 << 20, 16 << 20, 128 << 20]
FEW = ",".join(map(str, FEW_BYTES))
DEFAULT_SUITES = ["nccl", "mpi", "pytorch", "rotated", "untidy", "huge", "preload"]
SUITES = DEFAULT_SUITES + ["ladder", "no-mps"]


@dataclass
class Run:
    """One launch of symmcoll-bench."""

    series: str
    options: str
    launcher: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    mpi: str = "MPI"


def untidy_runs(ranks: int, preload: list[str]) -> Iterator[Run]:
    def odd(element: int) -> str:
        """One more element for each rank."""
        return ",".join(str(size + element * ranks) for size in FEW_BYTES)

    for series, options in [
        ("plain", f"-s {FEW} -c allreduce -t float64,bfloat16,int8"),
        ("odd count", f"-s {odd(4)}"),
        ("odd count", f"-s {odd(2)} -t bfloat16"),
        ("offset 4", f"-s {FEW} --offset 4"),
        ("offset 2", f"-s {FEW} --offset 2 -t bfloat16"),
    ]:
        yield Run(series, f"-c all -m all -p symmcoll {options}", [], preload)


def mpi_runs(sizes: str, given: argparse.Namespace) -> Iterator[Run]:
    for name, launcher in [("MPI", []), *given.mpi]:
        options = f"-c all -m blocking -b ordinary -s {sizes} -p mpi"
        yield Run(f"beside {name}", options, launcher, mpi=name)


def runs_of(suite: str, ranks: int, given: argparse.Namespace) -> Iterator[Run]:
    sizes = given.sizes
    preload = [f"LD_PRELOAD={given.preload}"]
    if suite == "nccl":
        yield Run("plain", f"-c all -m blocking,stream,graph,overlap -s {sizes} -p nccl")
    elif suite == "mpi":
        yield from mpi_runs(sizes, given)
    elif suite == "rotated":
        yield Run("rotated", f"-m graph -s {FEW} --rotate -p nccl")
    elif suite == "untidy":
        yield from untidy_runs(ranks, preload)
    elif suite == "huge":
        yield Run("plain", "-c all -m blocking,stream,graph,overlap -s 1G -p nccl")
        yield Run("plain", "-c all -m preload -b ordinary -s 1G -p symmcoll", [], preload)
        yield from mpi_runs("1G", given)
    elif suite == "ladder":
        yield Run("ladder", "-c all -m graph -s 4:16M,6:24M -p symmcoll")
    elif suite == "preload":
        yield Run("plain", f"-c all -m preload -s {sizes} -p symmcoll", [], preload)
        # Apart, so that malloc gives small buffers the memory that a program's would have.
        for size in ["16,1K", "1M"]:
            yield Run("plain", f"-c all -m preload -b host -s {size} -p mpi", [], preload)
    elif suite == "no-mps":
        yield Run("no MPS", f"-c allreduce -m blocking -s {sizes} -p mpi")
        yield Run("no MPS, compute", "-c allreduce -m blocking -s 16,1M,16M --compute -p mpi")


def output_of(command: list[str], ranks: int, given: argparse.Namespace) -> str:
    """What the command prints. Raises CalledProcessError if it fails or takes too long."""
    variables = dict(os.environ)
    if given.one_gpu:
        variables["NCCL_MULTI_RANK_GPU_ENABLE"] = "1"
        variables["NCCL_MAX_CTAS"] = str(128 // ranks)
        variables["TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES"] = "1"
    print(shlex.join(command), file=sys.stderr, flush=True)
    return subprocess.run(
        ["timeout", "-k", "10", str(given.timeout), *command],
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def measure(run: Run, ranks: int, given: argparse.Namespace) -> Iterator[figures.Figure]:
    command = [*given.launcher, *run.launcher, "-n", str(ranks), "env", *run.variables, given.bench]
    command += ["--csv", "--batch", given.batch, *run.options.split()]
    lines = [line for line in io.StringIO(output_of(command, ranks, given)) if line.count(",") > 6]
    columns = {"us": "symmcoll", "mpi_us": run.mpi, "nccl_us": "NCCL", "floor_us": "floor"}
    for row in csv.DictReader(lines):
        if "us" not in row:
            raise ValueError("symmcoll-bench timed nothing; it needs a GPU")
        case = figures.case_of({**row, "series": run.series})
        for column, library in columns.items():
            if float(row[column] or 0) > 0:
                yield figures.Figure(case, library, float(row[column]))


def measure_pytorch(ranks: int, given: argparse.Namespace) -> Iterator[figures.Figure]:
    peer = Path(__file__).with_name("pytorch_peer.py")
    for line in output_of([sys.executable, str(peer), str(ranks)], ranks, given).splitlines():
        if line.startswith("figure "):
            buffers, size, time = line.split()[1:]
            case = figures.Case("plain", "allreduce", "graph", buffers, "float32", ranks, int(size))
            yield figures.Figure(case, "PyTorch", float(time))


def run_all(given: argparse.Namespace, path: Path) -> bool:
    """False if a launch failed. The others still run."""
    complete = True
    for ranks in given.ranks:
        for suite in given.suites:
            jobs = [measure(run, ranks, given) for run in runs_of(suite, ranks, given)]
            for job in [measure_pytorch(ranks, given)] if suite == "pytorch" else jobs:
                try:
                    figures.append(path, list(job))
                except subprocess.CalledProcessError as error:
                    print(
                        f"{suite}, {ranks} ranks: exit status {error.returncode}", file=sys.stderr
                    )
                    complete = False
    return complete


def named_options(text: str) -> tuple[str, list[str]]:
    name, separator, options = text.partition("=")
    if not separator or not name.strip():
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=OPTIONS')
    return name.strip(), shlex.split(options)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="for figures.csv, to which runs are added, and the results")
    add("--ranks", type=int, nargs="+", default=[2, 4, 8], help="default: 2 4 8")
    add("--suites", nargs="*", choices=SUITES, default=DEFAULT_SUITES, help="none only draws")
    add("--sizes", default=SIZES, help="default: %(default)s")
    add("--launcher", type=shlex.split, default="mpirun --bind-to core", help="or srun")
    add(
        "--mpi",
        type=named_options,
        action="append",
        default=[],
        metavar="NAME=OPTIONS",
        help="also time MPI with these options to the launcher",
    )
    add("--one-gpu", action="store_true", help="let NCCL and PyTorch put all ranks on one GPU")
    add("--bench", default="symmcoll-bench", help="its path")
    add("--preload", default="libsymmcoll-preload.so", help="its path")
    add("--batch", default="2ms", help="the length of a timed batch (default: %(default)s)")
    add("--timeout", type=int, default=600, help="seconds per launch (default: %(default)s)")
    return parser.parse_args()


def main() -> int:
    given = parse_arguments()
    path = given.folder / "figures.csv"
    try:
        given.folder.mkdir(parents=True, exist_ok=True)
        complete = run_all(given, path)
        times = figures.load(path)
        (given.folder / "tables.md").write_text(tables.markdown(times), encoding="utf-8")
        plots.draw(times, given.folder)
    except (OSError, ValueError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 1
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
