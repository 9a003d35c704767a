"""What the tests of PyTorch share."""

import pytest
from views import random_bytes, small_numbers

import axisflip

try:
    import torch
except ImportError:
    torch = None

pytestmark = pytest.mark.skipif(torch is None, reason="PyTorch is not installed")
needs_gpu = pytest.mark.skipif(not (torch and torch.cuda.is_available() and axisflip.HAS_CUDA), reason="no GPU")
AXES = (2, 0, 1)


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture
def x(device):
    return torch.from_numpy(small_numbers((3, 4, 5), "f8")).to(device)


def noise(shape, dtype, device, seed=0):
    raw = random_bytes((*shape, dtype.itemsize), "?" if dtype == torch.bool else "u1", seed)
    if raw.size == 0:
        return torch.empty(shape, dtype=dtype, device=device)
    return torch.from_numpy(raw).to(device).view(dtype)[..., 0]


def raw_bytes(tensor):
    return tensor[..., None].view(torch.uint8) if tensor.numel() else torch.empty(*tensor.shape, 0)
