import os
import sys

import hypothesis
import pytest

from axisflip import _core

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("AXISFLIP_EXAMPLES", 100)),
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(params=["own stream", "planted default stream"])
def on_own_stream(request, monkeypatch):
    """A test of ordering runs twice: the second time on the wrong stream, which it must notice."""
    if request.param == "own stream":
        return True
    execute = _core.execute
    monkeypatch.setattr(_core, "execute", lambda *arguments: execute(*arguments[:4], 0, 0))
    if "torch" in sys.modules:
        from axisflip._torch_usual import _moves

        monkeypatch.setattr(sys.modules["torch"]._C, "_cuda_getCurrentRawStream", lambda device: 0, raising=False)
        _moves.clear()
        request.addfinalizer(_moves.clear)
    return False
