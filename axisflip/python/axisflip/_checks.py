"""The checks of arguments that all frameworks share. They raise what NumPy would, and torch.compile can trace them."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from axisflip._core import NUMERIC_TYPES

Axes = tuple[int, ...]


class Options(NamedTuple):
    """The library's axisflip_options, after the input's type."""

    type: int = 0
    output_type: int = 0
    alpha: complex = 1
    beta: complex = 0
    flags: int = 0
    flip: int = 0
    scale: object = None
    scale_type: int = 0


def _integer(axis: Any) -> int:
    if isinstance(axis, bool):
        raise TypeError("an integer is required")
    return operator.index(axis)


def _listed(axes: Any) -> list[int]:
    if not isinstance(axes, (tuple, list)):
        axes = axes if isinstance(axes, Sequence) or getattr(axes, "ndim", 0) > 0 else (axes,)
    return [axis if type(axis) is int else _integer(axis) for axis in axes]


def _distinct(given: list[int], rank: int, argument: str) -> Axes:
    found: list[int] = []
    for axis in given:
        if not -rank <= axis < rank:
            from numpy.exceptions import AxisError

            raise AxisError(axis, rank)
        if axis % rank in found:
            raise ValueError(f"repeated axis in {argument}")
        found.append(axis % rank)
    return tuple(found)


def permutation(axes: Any, rank: int) -> Axes:
    """`axes` in full, with none negative."""
    if axes is None:
        return tuple(range(rank - 1, -1, -1))
    given = _listed(axes)
    if len(given) != rank:
        raise ValueError("axes don't match array")
    return _distinct(given, rank, "transpose")


def flipped(flip: Any, rank: int) -> Axes:
    return _distinct(_listed(flip), rank, "flip")


def inverse(axes: Axes) -> Axes:
    return tuple(axes.index(axis) for axis in range(len(axes)))


def flipped_in_result(flip: Sequence[int], axes: Axes) -> Axes:
    return tuple(axes.index(axis) for axis in flip)


def number(value: object) -> complex:
    """`value` as one of Python's own numbers, and real where it can be."""
    if isinstance(value, (int, float)):
        return value
    if not isinstance(value, numbers.Complex):
        raise TypeError(f"alpha and beta must be numbers, not {type(value).__name__}")
    return complex(value) if value.imag else float(value.real)


def name_of(dtype: Any) -> str:
    return dtype.name if hasattr(dtype, "name") else str(dtype).removeprefix("torch.")


def _is_real(name: str) -> bool:
    return name in NUMERIC_TYPES and not name.startswith("complex")


def is_inexact(dtype: Any) -> bool:
    return name_of(dtype).startswith(("float", "bfloat", "complex"))


def working_type(source: Any, target: Any) -> str:
    """The name of the dtype that the library's arithmetic has."""
    names = name_of(source), name_of(target)
    return names[0] if names[0].startswith("complex") else "float64" if "float64" in names else "float32"


def check_types(source: Any, target: Any, alpha: complex, beta: complex, scale: Any = None) -> bool:
    """Whether values change. `alpha` and `beta` have been through `number`, and `scale` is None or an array."""
    computes = alpha != 1 or beta != 0 or scale is not None
    if not computes and source == target:
        return False
    name, target_name = name_of(source), name_of(target)
    same = name == target_name and name in NUMERIC_TYPES
    if source != target and not (same or (_is_real(name) and _is_real(target_name))):
        raise TypeError(f"there is no conversion from dtype {source} to dtype {target}")
    if computes and not (name in NUMERIC_TYPES and (is_inexact(source) or is_inexact(target))):
        raise TypeError(f"alpha and beta need a floating or complex dtype for the array or the result, not {name}")
    if (isinstance(alpha, complex) or isinstance(beta, complex)) and _is_real(name):
        raise TypeError(f"alpha and beta must be real for {name}")
    if scale is not None and not (all(extent == 1 for extent in scale.shape) and _is_real(name_of(scale.dtype))):
        raise TypeError("an array for alpha must hold one real number")
    return True


def options_for(source: Any, target: Any, alpha: complex, beta: complex, flip: Sequence[int] = ()) -> Options:
    """For dtypes that `check_types` has passed. One that the library does not know can only be moved."""
    types = (NUMERIC_TYPES.get(name_of(dtype), 0) for dtype in (source, target))
    return Options(next(types), next(types), alpha, beta, flip=sum(1 << axis for axis in flip))


def with_scale(options: Options, scale: object, dtype: Any) -> Options:
    return options._replace(scale=scale, scale_type=NUMERIC_TYPES[name_of(dtype)])


def result_type(out: Any, kind: type, array: Any, axes: Axes, beta: complex, dtype: Any) -> Any:
    """Checks `out`, and gives the result's dtype."""
    if out is None:
        if beta != 0:
            raise ValueError("beta needs out")
        return array.dtype if dtype is None else dtype
    if not isinstance(out, kind):
        raise TypeError(f"out must be a {kind.__module__}.{kind.__name__} like the input, not {type(out).__name__}")
    target: Any = out
    if dtype is not None and target.dtype != dtype:
        raise TypeError(f"out has dtype {target.dtype}, but dtype is {dtype}")
    extents = array.shape
    shape = tuple([extents[axis] for axis in axes])
    if target.shape != shape:
        raise ValueError(f"out has shape {tuple(target.shape)}, and must have {shape}")
    return target.dtype
