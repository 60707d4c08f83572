"""Times PyTorch's symmetric-memory all-reduce on one node, as symmcoll-bench times a graph.

usage: pytorch_peer.py RANKS
Prints "figure BUFFERS BYTES MICROSECONDS" for the fastest of PyTorch's kernels.
"""

import os
import statistics
import sys
import tempfile
import time
from typing import Any, Callable

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symmetric

SIZES = [16, 1 << 10, 16 << 10, 128 << 10, 1 << 20, 16 << 20, 128 << 20]

# Makes one call, and returns the tensor that has the result.
Call = Callable[[], Any]


def calls_of(window: Any, given: Any, result: Any) -> dict[str, list[Call]]:
    """Two-shot works in place, which flatters it: a window call of symmcoll keeps its input."""
    ops, group = torch.ops.symm_mem, dist.group.WORLD.group_name
    return {
        "window": [
            lambda: ops.one_shot_all_reduce_out(window, "sum", group, result),
            lambda: ops.two_shot_all_reduce_(window, "sum", group),
        ],
        "ordinary": [
            lambda: ops.one_shot_all_reduce_copy_out(window, given, "sum", group, result),
            lambda: result.copy_(ops.two_shot_all_reduce_(window.copy_(given), "sum", group)),
        ],
    }


def seconds_per_replay(graph: Any, replays: int) -> float:
    dist.barrier()
    start = time.perf_counter()
    for _ in range(replays):
        graph.replay()
    torch.cuda.synchronize()
    seconds = torch.tensor((time.perf_counter() - start) / replays, dtype=torch.float64)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return float(seconds)


def microseconds(call: Call, size: int) -> float:
    """Batches are long, since ranks leave gloo's barrier much less evenly than MPI's."""
    calls = 64 if size <= 1 << 20 else 8
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            call()
    seconds_per_replay(graph, 1)
    replays = 1 + int(0.02 / seconds_per_replay(graph, 2))
    return 1e6 / calls * statistics.median(seconds_per_replay(graph, replays) for _ in range(3))


def run_rank(rank: int, ranks: int, store: str) -> None:
    torch.cuda.set_device(rank % torch.cuda.device_count())
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=ranks)
    for size in SIZES:
        pattern = (torch.arange(size // 4, device="cuda") % 251).float()
        given, expected = pattern + rank, pattern * ranks + ranks * (ranks - 1) // 2
        window = symmetric.empty(size // 4, dtype=torch.float32, device=given.device)
        symmetric.rendezvous(window, dist.group.WORLD)
        for buffers, calls in calls_of(window, given, torch.empty_like(given)).items():
            for call in calls:
                window.copy_(given)
                if not torch.equal(call(), expected):
                    sys.exit(f"WRONG RESULT from PyTorch: {buffers}, {size} bytes")
            best = min(microseconds(call, size) for call in calls)
            if rank == 0:
                print("figure", buffers, size, f"{best:.2f}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        count = int(sys.argv[1])
        torch.multiprocessing.spawn(run_rank, (count, f"{folder}/store"), nprocs=count)
