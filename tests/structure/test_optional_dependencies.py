"""The build works with each optional dependency absent."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# FindMPI runs and finds nothing, as on a machine with no MPI. CMAKE_DISABLE_FIND_PACKAGE_MPI would hide its faults.
NO_MPI = ["-DMPI_SKIP_COMPILER_WRAPPER=ON", "-DMPI_SKIP_GUESSING=ON", "-DMPI_ASSUME_NO_BUILTIN_MPI=ON"]
NO_MPI += ["-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"]


def run(*command, **options):
    done = subprocess.run([ROOT / "scripts/tools.sh", *command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def configure(source, folder, *settings):
    """Returns each source file's compile command."""
    settings = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_CUDA_ARCHITECTURES=75", *settings]
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *settings)
    run("ninja", "-C", folder, "-t", "commands", "all")
    units = json.loads((folder / "compile_commands.json").read_text())
    # A file that the build generates does not exist yet.
    return {unit["file"].removeprefix(f"{ROOT}/"): unit["command"] for unit in units if Path(unit["file"]).exists()}


def check_syntax(command, folder):
    run(*shlex.split(command), "-fsyntax-only", "-Werror", cwd=folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all tests, because most of the time goes into detecting the compilers."""
    return tmp_path_factory.mktemp("build")


@pytest.mark.parametrize("tests", ["OFF", "ON"])
def test_without_mpi_nothing_that_needs_it_is_built(folder, tests):
    units = configure(ROOT, folder, *NO_MPI, f"-DGPUVET_TESTS={tests}")
    assert "src/cli/main.cpp" in units
    assert [file for file in units if "<mpi.h>" in (ROOT / file).read_text()] == []


def test_without_highway_axisflip_uses_plain_loops(folder):
    units = configure(ROOT, folder, "-DHIGHWAY_FOLDER=OFF")
    assert "axisflip/src/host/vector_kernels.cpp" not in units
    users = [file for file in units if "AXISFLIP_HIGHWAY" in (ROOT / file).read_text()]
    assert users
    for file in users:
        check_syntax(units[file], folder)


def test_without_ccache_the_compiler_runs_directly(folder):
    configure(ROOT, folder, "-DCCACHE_PROGRAM=OFF")
    commands = run("ninja", "-C", folder, "-t", "commands", "gpuvet")
    assert "main.cpp" in commands and "CCACHE" not in commands


def test_without_cuda_axisflip_builds_for_the_cpu(tmp_path):
    units = configure(ROOT / "axisflip", tmp_path, "-DAXISFLIP_CUDA=OFF")
    assert [file for file in units if file.endswith(".cu")] == []
    check_syntax(units["axisflip/src/no_cuda.cpp"], tmp_path)
