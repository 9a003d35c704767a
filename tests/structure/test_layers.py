"""What each folder of src/ may include, as docs/architecture.md sets out."""

import re
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src"
DATA = {"base", "hardware", "model"}
SUPERVISOR = DATA | {"os", "protocol", "verdict"}
MEASURING = DATA | {"os", "protocol", "formats", "gpu", "inventory", "CUDA", "NVML", "axisflip"}
MAY_USE = {
    "base": set(),
    "os": set(),
    "hardware": {"base"},
    "model": {"base"},
    "protocol": DATA,
    "formats": DATA,
    "verdict": DATA,
    "render": DATA,
    "gpu": {"base", "os", "CUDA"},
    "inventory": DATA | {"os", "formats", "NVML", "CUDA"},
    "checks": MEASURING,
    "watch": DATA | {"os", "formats", "inventory", "verdict", "NVML"},
    "worker": MEASURING | {"checks", "watch"},
    "transpose": MEASURING | {"render"},
    "run": SUPERVISOR,
    "cluster": SUPERVISOR | {"run", "mpi"},
    "replay": SUPERVISOR | {"run"},
    "mpi": {"os"},
    "stored": DATA | {"formats", "verdict"},
    "history": DATA | {"verdict", "stored"},
    "compare": DATA | {"verdict", "history"},
    "toolkits": DATA | {"os", "inventory"},
    "doctor": DATA | {"os", "inventory", "toolkits", "verdict", "render"},
}
OUTSIDE = {"CUDA": r"<(cuda|cublas|nccl|mma\.h)", "NVML": r"<nvml\.h", "axisflip": r"[<\"]axisflip(\.hp*|/ttlg\.h)"}


def used_by(text):
    for header in re.findall(r"^#include (\S+)", text, re.MULTILINE):
        outside = [name for name, start in OUTSIDE.items() if re.match(start, header)]
        yield from outside or ([header[1:-1].split("/")[0]] if header[0] == '"' else [])


def test_every_folder_has_a_row():
    assert {folder.name for folder in SOURCE.iterdir() if folder.is_dir()} == {*MAY_USE, "cli"}


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_includes_only_what_it_may(folder):
    files = [file for file in (SOURCE / folder).rglob("*") if file.is_file()]
    used = {(file.name, other) for file in files for other in used_by(file.read_text())}
    assert files and {(file, other) for file, other in used if other not in MAY_USE[folder] | {folder}} == set()


def test_a_forbidden_include_is_seen():
    text = '#include <nvml.h>\n#include <vector>\n#include "render/layout.hpp"\n#include <cuda_fp16.h>'
    assert list(used_by(text)) == ["NVML", "render", "CUDA"]


@pytest.mark.parametrize("folder", ["verdict", "run", "compare"])
def test_only_the_policy_knows_checks_by_their_ids(folder):
    checks = "".join(file.read_text() for file in (SOURCE / "checks").rglob("*.cpp"))
    ids = re.findall(r'\.id = ("[a-z.]+")', checks)
    files = [file for file in (SOURCE / folder).rglob("*.?pp") if file.stem not in ("policy", "codes")]
    assert len(ids) > 20 and [(file.name, name) for file in files for name in ids if name in file.read_text()] == []


@pytest.mark.parametrize(("listed", "compiles"), [("one, other", True), ("one", False)])
def test_a_field_that_is_left_out_of_the_json_does_not_compile(listed, compiles):
    code = f'#include "base/fields.hpp"\nstruct Pair {{ int one, other; GPUVET_FIELDS({listed}) }};'
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{SOURCE}", "-xc++", "-"]
    assert (subprocess.run(command, input=code, text=True, capture_output=True).returncode == 0) == compiles
