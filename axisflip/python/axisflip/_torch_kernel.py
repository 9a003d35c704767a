"""The work on plain tensors, below autograd and the dispatcher."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from axisflip import _core
from axisflip._checks import options_for, with_scale

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def allocate(tensor: torch.Tensor, axes: Sequence[int], dtype: torch.dtype | None = None) -> torch.Tensor:
    shape = tensor.shape
    like = tensor.conj() if tensor.is_conj() else tensor  # new_empty would resolve it
    return like.new_empty(size=[shape[axis] for axis in axes], dtype=dtype)


def span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The number of elements from a tensor's first to its last, if it has any."""
    return 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))


def is_backed(tensor: torch.Tensor, elements: int) -> bool:
    """Whether its storage holds that many elements. FSDP frees the storage of a tensor, which keeps its shape."""
    return bool((tensor.storage_offset() + elements) * tensor.itemsize <= tensor.untyped_storage().nbytes())


def _export(tensor: torch.Tensor) -> object:
    elements = tensor.numel() if tensor.is_contiguous() else span(tensor.shape, tensor.stride())
    if not is_backed(tensor, elements) and tensor.numel() > 0:
        raise RuntimeError(
            f"a tensor of shape {tuple(tensor.shape)} is out of bounds for its storage of"
            f" {tensor.untyped_storage().nbytes()} bytes, which was freed or shrunk"
        )
    try:
        return to_dlpack(tensor)
    except (BufferError, RuntimeError):  # a dtype that DLPack lacks
        return to_dlpack(tensor.view(_INTEGERS[tensor.itemsize]))


def _run(device: int, call: Callable[..., None], *arguments: Any) -> None:
    if device < 0:
        return call(*arguments, 0, torch.get_num_threads())
    # What Inductor's generated code does. The public torch.cuda.device and current_stream take microseconds.
    previous = torch.cuda._exchange_device(device)
    try:
        call(*arguments, torch._C._cuda_getCurrentRawStream(device), 0)
    finally:
        if previous != device:
            torch.cuda._maybe_exchange_device(previous)


@functools.cache
def _saturates() -> bool:
    """Older releases of PyTorch turn what is too large for float8_e4m3fn into NaN, and newer ones into 448."""
    return bool(torch.full((), 1000.0, device="cpu").to(torch.float8_e4m3fn).item() == 448)


def move(tensor: torch.Tensor, axes: Sequence[int], out: torch.Tensor) -> None:
    _run(tensor.get_device(), _core.execute, _export(tensor), _export(out), axes, None)


def move_many(tensors: Sequence[torch.Tensor], orders: Sequence[Sequence[int]]) -> list[torch.Tensor]:
    results = list(map(allocate, tensors, orders))
    moves = list(zip(map(_export, tensors), map(_export, results), orders, strict=True))
    _run(tensors[0].get_device(), _core.execute_many, moves)
    return results


def _write(
    tensor: torch.Tensor,
    axes: Sequence[int],
    out: torch.Tensor,
    alpha: complex,
    beta: complex,
    flip: Sequence[int],
    scale: torch.Tensor | None,
) -> None:
    if scale is not None and scale.is_cpu:
        alpha, scale = alpha * scale.item(), None
    conjugate = tensor.is_conj()
    if alpha == 1 and beta == 0 and scale is None and tensor.dtype == out.dtype and not (flip or conjugate):
        return move(tensor, axes, out)
    options = options_for(tensor.dtype, out.dtype, alpha, beta, flip)
    if conjugate:
        tensor, options = tensor.conj(), options._replace(flags=_core.CONJUGATE)
    if out.dtype == torch.float8_e4m3fn and _saturates():
        options = options._replace(flags=_core.SATURATE)
    if scale is not None:
        options = with_scale(options, _export(scale.resolve_neg()), scale.dtype)
    _run(tensor.get_device(), _core.execute, _export(tensor), _export(out), axes, options)


def transposed(
    tensor: torch.Tensor,
    axes: Sequence[int],
    alpha: complex,
    dtype: torch.dtype | None,
    flip: Sequence[int],
    scale: torch.Tensor | None,
) -> torch.Tensor:
    out = allocate(tensor, axes, dtype)
    _write(tensor, axes, out, alpha, 0, flip, scale)
    return out


def write(
    tensor: torch.Tensor,
    axes: Sequence[int],
    out: torch.Tensor,
    alpha: complex,
    beta: complex,
    flip: Sequence[int],
    scale: torch.Tensor | None,
) -> None:
    """`out` may overlap the tensor."""
    try:
        _write(tensor, axes, out, alpha, beta, flip, scale)
    except _core.OverlapError:
        _write(transposed(tensor, axes, 1, None, flip, None), tuple(range(tensor.ndim)), out, alpha, beta, (), scale)
