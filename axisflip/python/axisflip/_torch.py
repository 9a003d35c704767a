"""PyTorch's tensors: through the operator where something must see the call, and otherwise straight to the kernel."""

from typing import Any

import torch

from axisflip import _torch_kernel, torch_op
from axisflip._checks import Axes, check_types, flipped, number, permutation, result_type, working_type
from axisflip._torch_usual import PLAIN_TYPES, is_watched, move_as_usual


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether the library can read it: but for a conjugate, its memory is all there is to it."""
    return bool(type(tensor) in PLAIN_TYPES and (tensor.is_cuda or tensor.is_cpu) and not tensor.is_neg())


def _is_recorded(tensor: torch.Tensor | None) -> bool:
    return bool(tensor is not None and tensor.requires_grad and torch.is_grad_enabled())


def _check_dense(tensor: torch.Tensor) -> None:
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError("sparse, nested and quantized tensors are not supported")


def _is_direct(tensor: torch.Tensor, scale: torch.Tensor | None) -> bool:
    return not is_watched() and _is_plain(tensor) and (scale is None or (_is_plain(scale) and not _is_recorded(scale)))


def _transposed(tensor: torch.Tensor, axes: Axes, alpha: complex, dtype: Any, flip: Axes, scale: Any) -> torch.Tensor:
    direct = _is_direct(tensor, scale) and not _is_recorded(tensor)
    return (_torch_kernel.transposed if direct else torch_op.apply)(tensor, axes, alpha, dtype, flip, scale)


def _write(tensor: torch.Tensor, axes: Axes, out: Any, alpha: complex, beta: complex, flip: Axes, scale: Any) -> None:
    _check_dense(out)
    if out.device != tensor.device:
        raise ValueError(f"out is on {out.device}, and must be on the input's device, {tensor.device}")
    recorded = _is_recorded(tensor) or _is_recorded(out) or _is_recorded(scale) or torch_op.is_transforming()
    if not recorded and _is_direct(tensor, scale) and _is_plain(out) and not out.is_conj():
        _torch_kernel.write(tensor, axes, out, alpha, beta, flip, scale)
        torch.autograd.graph.increment_version(out)
    elif not recorded and torch.compiler.is_compiling() and not out.is_complex():
        torch_op.transpose_into(tensor, axes, out, alpha, beta, flip, scale)
    elif beta == 0:
        out.copy_(_transposed(tensor, axes, alpha, out.dtype, flip, scale))
    else:
        wide = getattr(torch, working_type(tensor.dtype, out.dtype))
        out.copy_(_transposed(tensor, axes, alpha, wide, flip, scale) + beta * out.to(wide))


def transpose(tensor: torch.Tensor, axes: Any, out: Any, alpha: Any, beta: Any, dtype: Any, flip: Any) -> torch.Tensor:
    if (
        dtype is None
        and type(alpha) is type(beta) is int
        and alpha == 1
        and beta == 0
        and type(flip) is tuple
        and not flip
        and (moved := move_as_usual(tensor, axes, out)) is not None
    ):
        return moved

    _check_dense(tensor)
    scale, alpha = (alpha, 1) if isinstance(alpha, torch.Tensor) else (None, number(alpha))
    axes, beta, flip = permutation(axes, tensor.ndim), number(beta), flipped(flip, tensor.ndim)
    if not (dtype is None or isinstance(dtype, torch.dtype)):
        raise TypeError(f"dtype must be a torch.dtype, not {type(dtype).__name__}")
    dtype = result_type(out, torch.Tensor, tensor, axes, beta, dtype)
    check_types(tensor.dtype, dtype, alpha, beta, scale)
    if scale is not None and scale.device.type != "cpu" and scale.device != tensor.device:
        raise ValueError(f"alpha is on {scale.device}, and must be on the input's device, {tensor.device}")
    if out is None:
        return _transposed(tensor, axes, alpha, dtype, flip, scale)
    _write(tensor, axes, out, alpha, beta, flip, scale)
    return out


def contiguous(view: torch.Tensor, dtype: Any) -> torch.Tensor:
    _check_dense(view)
    if view.is_contiguous() and dtype in (None, view.dtype):
        return view
    return transpose(view, tuple(range(view.ndim)), None, 1, 0, dtype, ())


def transpose_many(tensors: list[torch.Tensor], axes: Any) -> list[torch.Tensor]:
    device, orders = tensors[0].device, {}
    for tensor in tensors:
        _check_dense(tensor)
        if tensor.device != device:
            raise ValueError("the tensors must be on one device")
        if tensor.ndim not in orders:
            orders[tensor.ndim] = permutation(axes, tensor.ndim)
    if not is_watched() and all(_is_plain(one) and not (_is_recorded(one) or one.is_conj()) for one in tensors):
        return _torch_kernel.move_many(tensors, [orders[tensor.ndim] for tensor in tensors])
    if torch_op.is_transforming():
        return [torch_op.apply(tensor, orders[tensor.ndim], 1, None, (), None) for tensor in tensors]
    # One operator's results would all be recorded, though only some of its tensors were.
    if len({_is_recorded(tensor) for tensor in tensors}) > 1:
        return [_transposed(tensor, orders[tensor.ndim], 1, None, (), None) for tensor in tensors]
    results: list[torch.Tensor] = torch_op.transpose_many(tensors, None if axes is None else orders[tensors[0].ndim])
    return results
