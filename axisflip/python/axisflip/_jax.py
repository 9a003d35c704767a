"""JAX's arrays. XLA calls back with its own buffers and stream, so it keeps the order, inside jit and outside."""

from typing import Any

import jax
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from axisflip import _core
from axisflip._checks import (
    Axes,
    check_types,
    flipped,
    flipped_in_result,
    inverse,
    is_inexact,
    number,
    options_for,
    permutation,
    with_scale,
    working_type,
)

_CUDA = 2  # DLPack's device type
# Its operands are the array, and the scale if there is one.
_one = Primitive("axisflip_transpose")
_many = Primitive("axisflip_transpose_many")
_many.multiple_results = True


def _stream(context: Any, buffer: Any) -> int:
    return int(context.stream) if buffer.__dlpack_device__()[0] == _CUDA else 0


def _result(array: Any, axes: Axes, dtype: Any) -> Any:
    return jax.ShapeDtypeStruct([array.shape[axis] for axis in axes], dtype)


def _call_back(array: Any, *scale: Any, axes: Axes, alpha: complex, dtype: Any, flip: Axes) -> Any:
    options = options_for(array.dtype, dtype, alpha, 0, flip)
    scale_types = [one.dtype for one in scale]

    def execute(context: Any, out: Any, source: Any, *buffer: Any) -> None:
        scaled = with_scale(options, buffer[0], scale_types[0]) if buffer else options
        _core.execute(source, out, axes, scaled, _stream(context, source), 0)

    return buffer_callback(execute, _result(array, axes, dtype))(array, *scale)


def _abstract(array: Any, *_: Any, axes: Axes, dtype: Any, **rest: Any) -> Any:
    moved = jax.lax.transpose_p.abstract_eval(array, permutation=axes)[0]
    return moved if dtype == array.dtype else moved.update(dtype=dtype, weak_type=False)


def _scaled_apart(array: Any, scale: Any, *, dtype: Any, **rest: Any) -> Any:
    """In two passes, where JAX must see the product."""
    wide = jax.numpy.dtype(working_type(array.dtype, dtype))
    return (_one.bind(array, dtype=wide, **rest) * scale.astype(wide)).astype(dtype)


def _jvp(operands: list[Any], tangents: list[Any], **rest: Any) -> tuple[Any, Any]:
    (array, *scale), (of_array, *of_scale) = operands, tangents
    terms = [] if isinstance(of_array, ad.Zero) else [_one.bind(of_array, *scale, **rest)]
    terms += [_scaled_apart(array, one, **rest) for one in of_scale if not isinstance(one, ad.Zero)]
    return _one.bind(*operands, **rest), sum(terms[1:], terms[0])


def _adjoint(cotangent: Any, array: Any, *scale: Any, axes: Axes, alpha: complex, dtype: Any, flip: Axes) -> list[Any]:
    if isinstance(cotangent, ad.Zero):
        return [None] * (1 + len(scale))
    back = {"axes": inverse(axes), "dtype": array.aval.dtype, "flip": flipped_in_result(flip, axes)}
    return [_one.bind(cotangent, *scale, alpha=alpha, **back), *(None for _ in scale)]


def _behind(batch: int, axes: Axes) -> Axes:
    return tuple(axis + (axis >= batch) for axis in axes)


def _batch(operands: list[Any], batch_axes: list[Any], *, axes: Axes, flip: Axes, **rest: Any) -> tuple[Any, int]:
    batch, *of_scale = batch_axes
    if of_scale not in ([], [None]):
        apart = jax.vmap(lambda *both: _scaled_apart(*both, axes=axes, flip=flip, **rest), tuple(batch_axes))
        return apart(*operands), 0
    return _one.bind(*operands, axes=(batch, *_behind(batch, axes)), flip=_behind(batch, flip), **rest), 0


_one.def_impl(jax.jit(_call_back, static_argnames=("axes", "alpha", "dtype", "flip")))
_one.def_abstract_eval(_abstract)
mlir.register_lowering(_one, mlir.lower_fun(_call_back, multiple_results=False))
ad.primitive_jvps[_one] = _jvp
ad.primitive_transposes[_one] = _adjoint
batching.primitive_batchers[_one] = _batch


def _call_back_many(*arrays: Any, orders: tuple[Axes, ...]) -> Any:
    def execute(context: Any, outs: Any, *sources: Any) -> None:
        _core.execute_many(list(zip(sources, outs, orders, strict=True)), _stream(context, sources[0]), 0)

    results = [_result(array, axes, array.dtype) for array, axes in zip(arrays, orders, strict=True)]
    return buffer_callback(execute, results)(*arrays)


def _move(array: Any, axes: Axes) -> Any:
    return _one.bind(array, axes=axes, alpha=1, dtype=array.dtype, flip=())


def _abstract_many(*arrays: Any, orders: tuple[Axes, ...]) -> list[Any]:
    return [_abstract(array, axes=axes, dtype=array.dtype) for array, axes in zip(arrays, orders, strict=True)]


def _jvp_many(arrays: list[Any], tangents: list[Any], *, orders: tuple[Axes, ...]) -> tuple[Any, list[Any]]:
    moved = [
        ad.Zero(_abstract(tangent.aval, axes=axes, dtype=tangent.aval.dtype))
        if isinstance(tangent, ad.Zero)
        else _move(tangent, axes)
        for tangent, axes in zip(tangents, orders, strict=True)
    ]
    return _many.bind(*arrays, orders=orders), moved


def _batch_many(arrays: list[Any], batch_axes: list[Any], *, orders: tuple[Axes, ...]) -> tuple[Any, list[Any]]:
    pairs = zip(batch_axes, orders, strict=True)
    batched = tuple(axes if batch is None else (batch, *_behind(batch, axes)) for batch, axes in pairs)
    return _many.bind(*arrays, orders=batched), [None if batch is None else 0 for batch in batch_axes]


_many.def_impl(jax.jit(_call_back_many, static_argnames="orders"))
_many.def_abstract_eval(_abstract_many)
mlir.register_lowering(_many, mlir.lower_fun(_call_back_many))
ad.primitive_jvps[_many] = _jvp_many
batching.primitive_batchers[_many] = _batch_many


def _is_hidden(dtype: Any) -> bool:
    """XLA packs elements smaller than a byte, and hides those of random keys."""
    return bool(jax.dtypes.issubdtype(dtype, jax.dtypes.extended) or jax.dtypes.itemsize_bits(dtype) < 8)


def transpose(array: Any, axes: Any, out: Any, alpha: Any, beta: Any, dtype: Any, flip: Any) -> Any:
    if out is not None:
        raise TypeError("JAX arrays are immutable, so there can be no out")
    scale, alpha = (alpha, 1) if isinstance(alpha, jax.Array) else (None, number(alpha))
    axes, flip = permutation(axes, array.ndim), flipped(flip, array.ndim)
    if number(beta) != 0:
        raise ValueError("beta needs out")
    dtype = array.dtype if dtype is None else jax.dtypes.canonicalize_dtype(dtype)
    check_types(array.dtype, dtype, alpha, 0, scale)
    if _is_hidden(array.dtype):
        return array[tuple(slice(None, None, -1 if axis in flip else 1) for axis in range(array.ndim))].transpose(axes)
    operands = [array] if scale is None else [array, scale.reshape(())]
    if not is_inexact(dtype):
        operands = jax.lax.stop_gradient(operands)
    return _one.bind(*operands, axes=axes, alpha=alpha, dtype=dtype, flip=flip)


def contiguous(view: Any, dtype: Any) -> Any:
    if dtype is None or jax.dtypes.canonicalize_dtype(dtype) == view.dtype:
        return view  # JAX has no views
    return transpose(view, range(view.ndim), None, 1, 0, dtype, ())


def transpose_many(arrays: list[Any], axes: Any) -> list[Any]:
    if any(_is_hidden(array.dtype) for array in arrays):
        return [transpose(array, axes, None, 1, 0, None, ()) for array in arrays]
    return list(_many.bind(*arrays, orders=tuple(permutation(axes, array.ndim) for array in arrays)))
