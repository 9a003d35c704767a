"""Random views, which every framework can take of its own arrays."""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

REAL = [
    *["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"],
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e5m2,
]


def random_bytes(shape, dtype, seed=0):
    dtype = np.dtype(dtype)
    limit = 2 if dtype.kind == "b" else 256
    noise = np.random.default_rng(seed).integers(0, limit, math.prod(shape) * dtype.itemsize, "u1")
    return noise.view(dtype).reshape(shape)


def small_numbers(shape, dtype, seed=0):
    """Their sums and products by 2 or 0.5 are exact in every type."""
    real, imaginary = np.random.default_rng(seed).integers(-8, 8, (2, *shape))
    return np.array(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def same_bits(left, right):
    return (left.shape, left.dtype) == (right.shape, right.dtype) and left.ravel().tobytes() == right.ravel().tobytes()


@dataclass
class View:
    base_shape: tuple
    slices: tuple
    order: tuple

    def of(self, base):
        part = base[(*self.slices, ...)]
        return part.permute(self.order) if hasattr(part, "permute") else part.transpose(self.order)


@st.composite
def views(draw, shape, steps=(1, 1, 2, -1)):
    """A view of that shape into a larger array."""
    order = tuple(draw(st.permutations(range(len(shape)))))
    base_shape, slices = [], []
    for axis in range(len(shape)):
        step, margin = draw(st.sampled_from(steps)), draw(st.sampled_from([0, 0, 1]))
        base_shape.append(shape[order.index(axis)] * abs(step) + margin)
        slices.append(slice(margin, None, step) if step > 0 else slice(-1 - margin, None, step))
    return View(tuple(base_shape), tuple(slices), order)


@st.composite
def cases(draw, steps=(1, 1, 2, -1)):
    """The input's view, the axes, and the output's view."""
    rank = draw(st.integers(0, 5))
    longest = [1, 300, 150, 34, 12, 6][rank]
    shape = draw(st.tuples(*[st.integers(1, longest) | st.sampled_from([0, 1, 2, 3, longest, longest])] * rank))
    axes = tuple(axis - rank * draw(st.booleans()) for axis in draw(st.permutations(range(rank))))
    return draw(views(shape, steps)), axes, draw(views([shape[axis] for axis in axes], steps))


def flips(rank):
    return st.lists(st.integers(-rank, -1), unique=True).map(tuple) if rank else st.just(())
