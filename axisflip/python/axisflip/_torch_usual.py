"""The usual eager call: a plain transposition that nothing but autograd watches.

It has a few microseconds, and each question to PyTorch takes a tenth of one. So whatever follows from a tensor's layout
is remembered, and usual_calls.cpp asks the questions that remain.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import _C
from torch._C._dynamo import guards  # Inductor's generated code allocates through it, past the dispatcher
from torch.compiler import is_compiling

from axisflip import _core, torch_op
from axisflip._checks import Axes, inverse, permutation

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_QUANTIZED = (torch.qint8, torch.quint8, torch.qint32, torch.quint4x2, torch.quint2x4)
# Up to here, PyTorch's slower copy of a gradient costs the GPU less time than a way back through Python costs the host.
_SMALL_BYTES = 8 << 20
_VIEW_TRACKING = _C.DispatchKeySet(_C.DispatchKey.ADInplaceOrView)


def is_watched() -> bool:
    """Whether a compiler, mode, tracer or transform must see each operator."""
    return bool(
        is_compiling()
        or _C._len_torch_dispatch_stack()
        or _C._is_torch_function_mode_enabled()
        or _C._is_tracing()
        or torch_op.is_transforming()
    )


class _Move(NamedTuple):
    """usual_calls.cpp knows the places of the first seven."""

    execute: Callable[[int, int, int], None]
    allocate: Callable[..., torch.Tensor]
    # The result's.
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    # The stream of a GPU, or the CPU's number of threads.
    resource: Callable[[], int]
    # Where there is more to ask: the dtype can be a lazy conjugate, or another GPU can be the current one.
    is_unusual: Callable[[torch.Tensor, torch.Tensor | None], bool] | None
    axes: Axes
    inverse: Axes
    is_small_on_gpu: bool


def _is_unusual(tensor: torch.Tensor, out: torch.Tensor | None) -> bool:
    conjugated = tensor.is_conj() or (out is not None and out.is_conj())
    return bool(conjugated or (tensor.is_cuda and tensor.get_device() != _C._cuda_getDevice()))


def _remember(tensor: torch.Tensor, given: Any, out: torch.Tensor | None) -> _Move | None:
    shape, dtype, on_gpu = tensor.shape, tensor.dtype, tensor.is_cuda
    if 0 in shape or dtype in _QUANTIZED:
        return None
    axes = permutation(given, len(shape))
    moved = tuple(shape[axis] for axis in axes)
    if out is not None and (out.shape, out.dtype, out.device) != (moved, dtype, tensor.device):
        return None
    strides = tuple(math.prod(moved[place + 1 :]) for place in range(len(moved))) if out is None else out.stride()
    try:
        plan = _core.Plan(shape, axes, dtype.itemsize, tensor.stride(), strides)
    except ValueError:  # the general path has the words for it
        return None
    return _Move(
        plan.execute if on_gpu else plan.execute_host,
        guards._empty_strided_cuda if on_gpu else guards._empty_strided_cpu,
        moved,
        strides,
        dtype,
        functools.partial(_C._cuda_getCurrentRawStream, tensor.get_device()) if on_gpu else torch.get_num_threads,
        _is_unusual if dtype.is_complex or (on_gpu and torch.cuda.device_count() > 1) else None,
        axes,
        inverse(axes),
        on_gpu and math.prod(shape) * dtype.itemsize <= _SMALL_BYTES,
    )


def _moved(tensor: torch.Tensor, move: _Move) -> torch.Tensor:
    out = move.allocate(move.shape, move.strides, move.dtype)
    move.execute(tensor.data_ptr(), out.data_ptr(), move.resource())
    return out


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """The dispatcher would take longer than a small tensor's kernel."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, move: _Move) -> torch.Tensor:
        ctx.inverse = move.inverse
        return _moved(tensor, move)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        moved = None if is_watched() else usual_calls.run(gradient, ctx.inverse, None)
        return torch_op.apply(gradient, ctx.inverse, 1, None, (), None) if moved is None else moved, None


# Function.apply first looks for torch.func's wrappers, which an unwatched call cannot have.
_apply_recorded = super(torch.autograd.Function, _Recorded).apply


def _record(tensor: torch.Tensor, move: _Move) -> torch.Tensor:
    # A graph's replay has no Python in it, so there only the GPU's time counts.
    if not move.is_small_on_gpu or _C._cuda_isCurrentStreamCapturing():
        return _apply_recorded(tensor, move)
    # The result gets the history of a permute, whose way back stays in C++. Autograd must not take it for a view.
    moved = _moved(tensor, move)
    with _C._ExcludeDispatchKeyGuard(_VIEW_TRACKING):
        result = tensor.permute(move.axes)
    result.data = moved
    return result


# For calls that are not watched.
usual_calls = _core.UsualCalls(
    PLAIN_TYPES, _remember, _C.is_grad_enabled, _record, torch.autograd.graph.increment_version
)
