"""Times drawn layout changes in axisflip, in eager PyTorch and under torch.compile (Inductor), on one GPU.

usage: python3 bench/layout_changes.py tuning|held-out|SEED...
The tuning set guided the kernels, and the held-out set did not. Each result is compared with eager PyTorch's. Each call
is timed back to back, and with a tiny kernel after it, whose own time is then subtracted.
"""

import math
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Barrier, RLock
from typing import Any, NamedTuple
from unittest import mock

import torch
from drawn_workloads import HARD_CASES, Workload, draw
from graph_timing import Graph, summary_of_gains
from torch import Tensor

import axisflip

DEVICE = "cuda"
SEEDS = {"tuning": 1, "held-out": 2028}
Call = Callable[[Tensor, Tensor], Tensor]


class Times(NamedTuple):
    """In microseconds. Infinity stands for a wrong result."""

    back_to_back: float
    interleaved: float


def workloads_of(name: str) -> list[Workload]:
    return draw(SEEDS.get(name) or int(name)) + (HARD_CASES if name == "tuning" else [])


def in_pytorch(work: Workload, x: Tensor, output: Tensor) -> Tensor:
    view = work.view(x)
    if work.flip:
        view = view.flip(work.flip)
    if work.adds:
        return output.add_(view)
    if work.output_shape:
        work.place(output).copy_(view)
        return output
    if work.alpha is not None:
        view = view * work.alpha
    return view.to(output.dtype, memory_format=torch.contiguous_format).contiguous()


def in_axisflip(work: Workload, x: Tensor, output: Tensor) -> Tensor:
    view = work.view(x)
    options: dict[str, Any] = {"dtype": output.dtype, "flip": work.flip, "alpha": work.alpha or 1}
    if not work.adds and not work.output_shape:
        result: Tensor = axisflip.transpose(view, range(view.ndim), **options)
        return result
    axisflip.transpose(view, range(view.ndim), out=work.place(output), beta=int(work.adds), **options)
    return output


def tensors_of(work: Workload, make: Callable[[Sequence[int], torch.dtype], Tensor]) -> tuple[Tensor, Tensor]:
    x = make(work.shape, work.dtype)
    return x, make(work.output_shape or work.view(x).shape, work.to or work.dtype)


def random_tensor(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    return (15 * torch.rand(shape, device=DEVICE) * (torch.rand(shape, device=DEVICE) < 0.9)).to(dtype)


def in_inductor(work: Workload) -> Call:
    """Compiles, but launches nothing. Inductor then autotunes at the next call, when it has the GPU to itself."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    compiled: Call = torch.compile(lambda x, output: in_pytorch(work, x, output), fullgraph=True, dynamic=False)
    with mock.patch.object(CachingAutotuner, "run"):
        compiled(*tensors_of(work, lambda shape, dtype: torch.empty(shape, dtype=dtype, device=DEVICE)))
    return compiled


def times_of(step: Callable[[], Tensor], count: int) -> Times:
    tiny = partial(torch.zeros(32, device=DEVICE).add_, 1)
    tiny()
    interleaved = Graph(lambda: (step(), tiny()), count).microseconds() - Graph(tiny, 50).microseconds()
    return Times(Graph(step, count).microseconds(), interleaved)


def contest(work: Workload, compiled: Call) -> list[Times]:
    """The times of eager PyTorch, Inductor and axisflip."""
    x, output = tensors_of(work, random_tensor)
    calls: list[Call] = [partial(in_pytorch, work), compiled, partial(in_axisflip, work)]
    results = [call(x, output.clone()).view(-1).view(torch.uint8) for call in calls]
    if not torch.equal(results[-1], results[0]):
        raise RuntimeError(f"axisflip's result is wrong for {work}")
    count = 50 if output.nbytes < 20e6 else 8
    return [
        times_of(partial(call, x, output), count) if torch.equal(result, results[0]) else Times(math.inf, math.inf)
        for call, result in zip(calls, results, strict=True)
    ]


def run_share(jobs: list[tuple[str, int]], gpu: RLock, all_compiled: Barrier) -> list[list[Times]]:
    """Processes compile side by side, and then take turns on the GPU."""
    try:
        torch.cuda.set_stream(torch.cuda.Stream())
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = len(jobs) + 1
        workloads = [workloads_of(name)[number] for name, number in jobs]
        compiled = [in_inductor(work) for work in workloads]
    finally:
        all_compiled.wait()
    with gpu:
        times = list(map(contest, workloads, compiled))
        torch.cuda.empty_cache()
    return times


def report(name: str, times: list[list[Times]]) -> None:
    print(f"\nThe {name} set, in us: back to back / with another kernel between the calls\n")
    print("| Workload | Eager | Inductor | axisflip | Times as fast |\n|---|---|---|---|---|")
    gains = []
    for work, row in zip(workloads_of(name), times, strict=True):
        gains.append([min(eager, inductor) / ours for eager, inductor, ours in zip(*row, strict=True)])
        print(f"| {work}", *("{:.2f} / {:.2f}".format(*pair) for pair in (*row, gains[-1])), sep=" | ", end=" |\n")
    for mode, column in zip(Times._fields, zip(*gains, strict=True), strict=True):
        print(f"\n{mode}: {summary_of_gains(column)}")


def main() -> None:
    names = sys.argv[1:] or list(SEEDS)
    jobs = [(name, number) for name in names for number in range(len(workloads_of(name)))]
    processes = min(len(os.sched_getaffinity(0)), 16)
    shares = [jobs[first::processes] for first in range(processes)]
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context = multiprocessing.get_context("fork")  # this process has not touched the GPU yet
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        results = pool.map(partial(run_share, gpu=manager.RLock(), all_compiled=manager.Barrier(processes)), shares)
        times = {
            job: row for share, rows in zip(shares, results, strict=True) for job, row in zip(share, rows, strict=True)
        }
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name in names:
        report(name, [times[job] for job in jobs if job[0] == name])


if __name__ == "__main__":
    main()
