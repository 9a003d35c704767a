"""NumPy's arrays, and whatever numpy.asarray takes."""

from typing import Any

import numpy

from axisflip import _ndarray

_NUMPY = _ndarray.Framework(numpy, export=lambda array: array, stream=lambda: 0)


def _plain(array: Any) -> Any:
    if type(array) is not numpy.ndarray and isinstance(array, numpy.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask: transpose its data and its mask apart")
    array = numpy.asarray(array)
    if array.dtype.hasobject:
        raise TypeError(f"elements of dtype {array.dtype} hold references, and cannot be moved as bytes")
    return array


def transpose(array: Any, axes: Any, out: Any, alpha: Any, beta: Any, dtype: Any, flip: Any) -> Any:
    if isinstance(out, numpy.ndarray) and not _plain(out).flags.writeable:
        raise ValueError("output array is read-only")
    if isinstance(alpha, (numpy.ndarray, numpy.generic)) and alpha.size == 1:
        alpha = alpha.item()
    return _ndarray.transpose(_NUMPY, _plain(array), axes, out, alpha, beta, dtype, flip)


def contiguous(view: Any, dtype: Any) -> Any:
    return _ndarray.contiguous(_NUMPY, _plain(view), dtype)


def transpose_many(arrays: list[Any], axes: Any) -> list[Any]:
    return _ndarray.transpose_many(_NUMPY, [_plain(array) for array in arrays], axes)
