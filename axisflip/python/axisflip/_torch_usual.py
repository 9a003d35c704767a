"""The usual eager call: a plain transposition that nothing but autograd watches.

It has a few microseconds, and each question to PyTorch takes a tenth of one. So whatever follows from a tensor's layout
is remembered, and the code is flat.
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
from axisflip._torch_kernel import is_backed, span

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_QUANTIZED = (torch.qint8, torch.quint8, torch.qint32, torch.quint4x2, torch.quint2x4)
_INT = {int}
_MOST_MOVES = 512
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
    execute: Callable[[int, int, int], None]
    allocate: Callable[..., torch.Tensor]
    # The result's.
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    # The stream of a GPU, or the CPU's number of threads.
    resource: Callable[[], int]
    # Whether there is more to ask: the dtype can be a lazy conjugate, or another GPU can be the current one.
    needs_care: bool
    given: Axes
    inverse: Axes
    is_small_on_gpu: bool
    # In elements: how much storage the tensor and the result need.
    span: int
    out_span: int


_moves: dict[tuple[Any, ...], _Move] = {}


def _remember(layout: tuple[Any, ...]) -> _Move | None:
    shape, strides, dtype, device, given, out_strides = layout
    if 0 in shape or dtype in _QUANTIZED or device.type not in ("cpu", "cuda"):
        return None
    axes = permutation(given, len(shape))
    moved = tuple(shape[axis] for axis in axes)
    if out_strides is None:
        out_strides = tuple(math.prod(moved[place + 1 :]) for place in range(len(moved)))
    try:
        plan = _core.Plan(shape, axes, dtype.itemsize, strides, out_strides)
    except ValueError:  # the general path has the words for it
        return None
    if len(_moves) >= _MOST_MOVES:
        _moves.clear()
    on_gpu = device.type == "cuda"
    move = _moves[layout] = _Move(
        plan.execute if on_gpu else plan.execute_host,
        guards._empty_strided_cuda if on_gpu else guards._empty_strided_cpu,
        moved,
        out_strides,
        functools.partial(_C._cuda_getCurrentRawStream, device.index) if on_gpu else torch.get_num_threads,
        dtype.is_complex or (on_gpu and torch.cuda.device_count() > 1),
        given,
        inverse(axes),
        on_gpu and math.prod(shape) * dtype.itemsize <= _SMALL_BYTES,
        span(shape, strides),
        span(moved, out_strides),
    )
    return move


def _is_unusual(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_conj() or (tensor.is_cuda and tensor.get_device() != _C._cuda_getDevice()))


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    """The dispatcher would take longer than a small tensor's kernel."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, move: _Move) -> torch.Tensor:
        ctx.inverse = move.inverse
        out = move.allocate(move.shape, move.strides, tensor.dtype)
        move.execute(tensor.data_ptr(), out.data_ptr(), move.resource())
        return out

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        moved = move_as_usual(gradient, ctx.inverse, None)
        return torch_op.apply(gradient, ctx.inverse, 1, None, (), None) if moved is None else moved, None


# Function.apply first looks for torch.func's wrappers, which an unwatched call cannot have.
_record = super(torch.autograd.Function, _Recorded).apply


def _with_permutes_gradient(tensor: torch.Tensor, axes: Axes, moved: torch.Tensor) -> torch.Tensor:
    """`moved` with the history of a permute, whose way back stays in C++. Autograd must not take it for a view."""
    with _C._ExcludeDispatchKeyGuard(_VIEW_TRACKING):
        result = tensor.permute(axes)
    result.data = moved
    return result


def move_as_usual(tensor: torch.Tensor, axes: Any, out: Any) -> torch.Tensor | None:
    """None where the call needs the general path."""
    if is_watched() or type(tensor) not in PLAIN_TYPES or tensor.is_neg():
        return None
    if type(axes) is not tuple:
        if axes is not None and type(axes) is not list:
            return None
        axes = tuple(range(tensor.ndim - 1, -1, -1) if axes is None else axes)
    if out is not None and (type(out) not in PLAIN_TYPES or out.is_neg() or out.requires_grad):
        return None
    dtype = tensor.dtype
    try:
        address = tensor.data_ptr()
        target = None if out is None else out.data_ptr()
        layout = tensor.shape, tensor.stride(), dtype, tensor.device, axes, None if out is None else out.stride()
        move = _moves.get(layout)
    except (RuntimeError, TypeError):  # a tensor is sparse or nested, or an axis has no hash
        return None
    # 1.0 and True equal 1, but are no axes, and an axis of another type could change after being remembered.
    if (move is None or move.given is not axes) and not _INT.issuperset(map(type, axes)):
        return None
    if move is None and (move := _remember(layout)) is None:
        return None
    execute, allocate, shape, strides, resource, needs_care, _, _, is_small_on_gpu, elements, out_elements = move
    if not is_backed(tensor, elements):
        return None
    if needs_care and (_is_unusual(tensor) or (out is not None and out.is_conj())):
        return None
    recorded = tensor.requires_grad and _C.is_grad_enabled()
    if target is None:
        # A graph's replay has no Python in it, so there only the GPU's time counts.
        if recorded and (not is_small_on_gpu or _C._cuda_isCurrentStreamCapturing()):
            return _record(tensor, move)
        out = allocate(shape, strides, dtype)
        execute(address, out.data_ptr(), resource())
        return _with_permutes_gradient(tensor, axes, out) if recorded else out
    if recorded or out.shape != shape or out.dtype is not dtype or out.device != layout[3]:
        return None
    if not is_backed(out, out_elements):
        return None
    try:
        execute(address, target, resource())
    except _core.OverlapError:
        return None
    torch.autograd.graph.increment_version(out)
    return out
