"""Registers the operators of ``torch.ops.axisflip``. Import it before loading a saved program that holds one."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch.autograd import forward_ad

from axisflip import _torch_kernel
from axisflip._checks import check_types, flipped, flipped_in_result, inverse, number, permutation, working_type
from axisflip._torch_kernel import allocate

Ints = Sequence[int]
Scale: TypeAlias = torch.Tensor | None
Dtype: TypeAlias = torch.dtype | None


def _compute(
    tensor: torch.Tensor, axes: Ints, alpha: complex, dtype: Dtype = None, flip: Ints = (), scale: Scale = None
) -> torch.Tensor:
    alpha, rank = number(alpha), tensor.ndim
    check_types(tensor.dtype, dtype or tensor.dtype, alpha, 0, scale)
    return _torch_kernel.transposed(tensor, permutation(axes, rank), alpha, dtype, flipped(flip, rank), scale)


def _fake(tensor: torch.Tensor, axes: Ints, alpha: complex, dtype: Dtype = None, *_: Any) -> torch.Tensor:
    return allocate(tensor, permutation(axes, tensor.ndim), dtype)


def _batch(
    _: Any,
    batch_axes: Any,
    tensor: torch.Tensor,
    axes: Ints,
    alpha: complex,
    dtype: Dtype = None,
    flip: Ints = (),
    scale: Scale = None,
) -> tuple[Any, int]:
    if scale is not None and batch_axes[-1] is not None:
        raise ValueError("the operator takes one scale for a whole batch; axisflip.transpose takes one for each")
    batch, rank = batch_axes[0], tensor.ndim - 1
    axes, flip = ([axis + (axis >= batch) for axis in some] for some in (permutation(axes, rank), flipped(flip, rank)))
    return apply(tensor, [batch, *axes], alpha, dtype, flip, scale), 0


def _remember(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    tensor, axes, ctx.alpha, _, flip, scale = inputs
    ctx.axes, ctx.flip = permutation(axes, tensor.ndim), flipped(flip, tensor.ndim)
    ctx.input_type, ctx.output_type = tensor.dtype, output.dtype
    ctx.save_for_backward(scale)


def _backward(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
    if any(ctx.needs_input_grad[1:]):
        raise ValueError("the operator has no gradient for its scale; axisflip.transpose has")
    flip, (scale,) = flipped_in_result(ctx.flip, ctx.axes), ctx.saved_tensors
    back = apply(gradient, inverse(ctx.axes), ctx.alpha.conjugate(), ctx.input_type, flip, scale)
    return back, *[None] * (len(ctx.needs_input_grad) - 1)


class Differentiable(torch.autograd.Function):  # type: ignore[misc]
    """The operator for torch.func and forward-mode autograd, which an operator's own backward does not serve."""

    vmap = staticmethod(_batch)
    setup_context = staticmethod(_remember)
    backward = staticmethod(_backward)

    @staticmethod
    def forward(
        tensor: torch.Tensor, axes: Ints, alpha: complex, dtype: Dtype, flip: Ints, scale: None
    ) -> torch.Tensor:
        return transpose(tensor, axes, alpha, dtype, flip)

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> torch.Tensor:
        return apply(tangent, ctx.axes, ctx.alpha, ctx.output_type, ctx.flip, None)


def is_transforming() -> bool:
    return bool(torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


def apply(tensor: torch.Tensor, axes: Ints, alpha: complex, dtype: Dtype, flip: Ints, scale: Scale) -> torch.Tensor:
    """The operator, or what stands for it where it cannot be differentiated."""
    dtype = dtype or tensor.dtype
    transforming = is_transforming()
    inexact = dtype.is_floating_point or dtype.is_complex
    if not inexact:
        tensor = tensor.detach()
    if scale is not None and (transforming or (scale.requires_grad and torch.is_grad_enabled())):
        wide = getattr(torch, working_type(tensor.dtype, dtype))
        return (apply(tensor, axes, alpha, wide, flip, None) * scale.reshape(())).to(dtype)
    if not transforming:
        return transpose(tensor, axes, alpha, dtype, flip, scale)
    if not torch.compiler.is_compiling():
        return Differentiable.apply(tensor, axes, alpha, dtype, flip, None)
    # The compiler cannot trace a function with a jvp, and would give the bare operator a tangent of zero.
    moved = (tensor.flip(flip) if flip else tensor).permute(axes).clone(memory_format=torch.contiguous_format)
    return (moved if alpha == 1 else alpha * moved.to(getattr(torch, working_type(tensor.dtype, dtype)))).to(dtype)


def _compute_into(
    tensor: torch.Tensor, axes: Ints, out: torch.Tensor, alpha: complex, beta: complex, flip: Ints, scale: Scale
) -> None:
    alpha, beta, rank = number(alpha), number(beta), tensor.ndim
    check_types(tensor.dtype, out.dtype, alpha, beta, scale)
    _torch_kernel.write(tensor, permutation(axes, rank), out, alpha, beta, flipped(flip, rank), scale)


def _compute_many(tensors: list[torch.Tensor], axes: Ints | None) -> list[torch.Tensor]:
    return _torch_kernel.move_many(tensors, [permutation(axes, tensor.ndim) for tensor in tensors])


def _fake_many(tensors: list[torch.Tensor], axes: Ints | None) -> list[torch.Tensor]:
    return [allocate(tensor, permutation(axes, tensor.ndim)) for tensor in tensors]


def _remember_many(ctx: Any, inputs: tuple[list[torch.Tensor], Ints | None], output: Any) -> None:
    tensors, axes = inputs
    ctx.back = None if axes is None else inverse(permutation(axes, tensors[0].ndim))


def _define(name: str, compute: Any, fake: Any, schema: str, mutates: tuple[str, ...] = ()) -> Any:
    definition = torch.library.custom_op(
        f"axisflip::{name}", compute, mutates_args=mutates, device_types=("cpu", "cuda"), schema=schema
    )
    definition.register_fake(fake)
    return definition


_one = _define(
    "transpose",
    _compute,
    _fake,
    "(Tensor tensor, int[] axes, Scalar alpha, ScalarType? dtype=None, int[] flip=[], Tensor? scale=None) -> Tensor",
)
_one.register_vmap(_batch)
_one.register_autograd(_backward, setup_context=_remember)
# Without this, the dispatcher would resolve a lazy conjugate in a pass of its own.
_library = torch.library.Library("axisflip", "IMPL")
_library.impl("transpose", torch.library.fallthrough_kernel, "Conjugate")
transpose = torch.ops.axisflip.transpose.default

_define(
    "transpose_into",
    _compute_into,
    lambda *_: None,
    "(Tensor tensor, int[] axes, Tensor(a!) out, Scalar alpha, Scalar beta, int[] flip, Tensor? scale) -> ()",
    mutates=("out",),
)
transpose_into = torch.ops.axisflip.transpose_into.default

_many = _define("transpose_many", _compute_many, _fake_many, "(Tensor[] tensors, int[]? axes) -> Tensor[]")
_many.register_autograd(
    lambda ctx, gradients: (transpose_many(gradients, ctx.back), None), setup_context=_remember_many
)
transpose_many: Any = torch.ops.axisflip.transpose_many.default
