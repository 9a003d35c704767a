"""Tensor transposition at about the speed of a copy, for NumPy, PyTorch, CuPy and JAX arrays."""

import sys
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any, SupportsIndex, TypeVar

from axisflip._core import HAS_CUDA, host_target

__all__ = ["HAS_CUDA", "contiguous", "host_target", "transpose", "transpose_many"]

Array = TypeVar("Array")
Axes = Sequence[SupportsIndex] | SupportsIndex


def _adapter_for(array: object) -> ModuleType:
    # Only a framework that is loaded can have made the array. torch.compile follows import statements, not importlib.
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        import axisflip._torch

        return axisflip._torch
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        import axisflip._cupy

        return axisflip._cupy
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        import axisflip._jax

        return axisflip._jax
    import axisflip._numpy

    return axisflip._numpy


def transpose(
    array: Array,
    axes: Axes | None = None,
    *,
    out: Array | None = None,
    alpha: complex | Array = 1,
    beta: complex = 0,
    dtype: Any = None,
    flip: Axes = (),
) -> Array:
    """Returns ``alpha * array.transpose(axes) + beta * out``, as a new C-contiguous array or in ``out``.

    The result is of the array's kind, on its device. On a GPU the work is queued on the framework's current stream.

    Args:
        array: A NumPy, PyTorch, CuPy or JAX array, with any strides and any dtype of fixed size.
        axes: Axis ``i`` of the result is axis ``axes[i]`` of the array. Negative ones count from the end, and
            ``None`` reverses them all.
        out: Where to write: same kind and device. It may be strided, and may overlap the array. Another dtype than
            the array's means a conversion. Not for JAX.
        alpha: A number, or an array of one real value on the same device, which the host does not wait for. Unless
            it is 1 and ``beta`` is 0, the array or the result must have a floating or complex dtype.
        beta: A number. With 0, ``out`` is never read; any other needs ``out``.
        dtype: The result's. Booleans, integers, float16, bfloat16, float32, float64, float8_e4m3fn and float8_e5m2
            convert to each other as in PyTorch.
        flip: The axes of the array to reverse.

    Raises:
        numpy.exceptions.AxisError: An axis is out of range.
        ValueError: The axes are no permutation, or ``out`` is read-only or has the wrong shape or device.
        TypeError: An argument is of the wrong kind or dtype.
        RuntimeError: CUDA failed, or a GPU array met a build without CUDA.
    """
    result: Array = _adapter_for(array).transpose(array, axes, out, alpha, beta, dtype, flip)
    return result


def contiguous(view: Array, *, dtype: Any = None) -> Array:
    """Returns ``view`` in C order and of ``dtype``: itself if it is so already, and otherwise a copy as by `transpose`.

    ``contiguous(x.permute(0, 2, 1))`` replaces ``x.permute(0, 2, 1).contiguous()``.
    """
    result: Array = _adapter_for(view).contiguous(view, dtype)
    return result


def transpose_many(arrays: Iterable[Array], axes: Axes | None = None) -> list[Array]:
    """Returns ``[transpose(array, axes) for array in arrays]``. On a GPU, the small ones share a launch.

    The arrays are of one kind and on one device. Their shapes and dtypes may differ.
    """
    listed = list(arrays)
    if not listed:
        return []
    adapter = _adapter_for(listed[0])
    for array in listed:
        if type(array) is not type(listed[0]) and _adapter_for(array) is not adapter:
            raise TypeError("the arrays must all be of one framework")
    results: list[Array] = adapter.transpose_many(listed, axes)
    return results
