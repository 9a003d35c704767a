"""What `make package` left, installed as its users would. The Arm programs run under qemu."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from library_versions import pinned, used

ROOT = Path(__file__).parents[2]
PACKAGES, DEPS = ROOT / "build/packages", ROOT / ".deps"
ARCHS = ["x86_64", "aarch64"]
ARM = {"QEMU_LD_PREFIX": str(DEPS / "cross/aarch64-conda-linux-gnu/sysroot")}


def run(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | ARM | variables, cwd="/")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def package(pattern):
    (found,) = PACKAGES.glob(pattern)
    return found


def judges(*program, **variables):
    report = run(*program, "report", ROOT / "examples/h100.xml", "--format", "json", **variables)
    return json.loads(report)["node"]["gpus"][0]["name"] == "NVIDIA H100 80GB HBM3"


def test_the_checksums_cover_every_package():
    checked = run("env", "-C", PACKAGES, "sha256sum", "--check", "SHA256SUMS").splitlines()
    assert len(checked) == len(list(PACKAGES.iterdir())) - 1 == 14


def test_each_wheel_is_small_and_needs_no_more_than_manylinux_2_28():
    for wheel in PACKAGES.glob("*.whl"):
        shown = " ".join(run(DEPS / "installers/bin/auditwheel", "show", wheel).split())
        minor = int(shown.split('platform tag: "manylinux_2_')[1].split("_")[0])
        assert minor <= 28 and wheel.stat().st_size < 60e6, shown


def test_pip_pipx_and_uvx_give_the_program(tmp_path):
    wheel = package("gpuvet-*_x86_64.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", "pip==20.3")
    run(tmp_path / "venv/bin/pip", "install", "--no-index", wheel)
    assert judges(tmp_path / "venv/bin/gpuvet")
    assert judges(DEPS / "installers/bin/uvx", "--from", wheel, "gpuvet", UV_CACHE_DIR=str(tmp_path / "uv"))
    homes = {f"PIPX_{name}": str(tmp_path / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    run(DEPS / "installers/bin/pipx", "install", wheel, **homes)
    assert judges(tmp_path / "BIN_DIR/gpuvet")


@pytest.mark.parametrize("arch", ARCHS)
def test_packages_have_the_library_versions_of_the_usual_build(arch):
    pins = pinned("header_libraries") | pinned("static_libraries")
    assert used(ROOT / f"build-portable-{arch}", pins) == pins


def test_the_wheels_program_passes_the_command_line_tests(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", "--no-index", package("gpuvet-*_x86_64.whl"))
    tests = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "cli"]
    variables = os.environ | {"GPUVET_PROGRAM": str(tmp_path / "bin/gpuvet")}
    assert subprocess.run(tests, cwd=ROOT / "tests", env=variables).returncode == 0


def test_pip_builds_the_wheel_from_a_git_url(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", f"git+file://{ROOT}#subdirectory=packaging/wheel")
    assert judges(tmp_path / "bin/gpuvet")


@pytest.mark.parametrize("python", ["python-3.10", "python-3.11", "toolchain"])
def test_axisflip_serves_each_python(tmp_path, python):
    run(DEPS / python / "bin/python3", "-m", "venv", tmp_path)
    wheels = ["--only-binary", ":all:", "--find-links", PACKAGES, "axisflip==0.2.0"]
    run(tmp_path / "bin/pip", "install", "--quiet", *wheels, "pytest", "hypothesis", "ml_dtypes")
    tests = ROOT / "axisflip/python/tests"
    assert " passed" in run(tmp_path / "bin/python", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", tests)


@pytest.mark.parametrize("arch", ARCHS)
def test_the_tarball_the_deb_and_the_rpm_hold_the_program(tmp_path, arch):
    debian = {"x86_64": "amd64", "aarch64": "arm64"}[arch]
    run("tar", "-xf", package(f"*-{arch}.tar.gz"), "-C", tmp_path, "--strip-components", "1")
    run("dpkg-deb", "--extract", package(f"*_{debian}.deb"), tmp_path / "deb")
    rpm = [DEPS / "rpm/bin/rpm", "--root", tmp_path / "rpm", "--dbpath", "/rpmdb"]
    run(*rpm, "--install", "--nodeps", "--ignorearch", package(f"*.{arch}.rpm"))
    assert "glibc >= 2.28" in run(*rpm, "--query", "--requires", "gpuvet-cuda12")
    for prefix in (tmp_path, tmp_path / "deb/usr", tmp_path / "rpm/usr"):
        assert judges(*["qemu-aarch64-static"] * (arch == "aarch64"), prefix / "bin/gpuvet")
        assert "PATH" not in run("readelf", "--dynamic", *prefix.glob("bin/*"), prefix / "lib/libaxisflip.so")


def test_the_tests_that_need_no_gpu_pass_on_arm():
    assert "100% tests passed" in run(ROOT / "tests/packages/on_arm.sh")


@pytest.mark.skipif(os.geteuid() != 0, reason="a new root needs root")
@pytest.mark.parametrize(("suite", "user"), [("bullseye", "nobody"), ("bookworm", "root"), ("trixie", "root")])
def test_make_run_works_in_a_bare_debian(tmp_path, suite, user):
    shown = run(ROOT / "tests/packages/bare_root.sh", tmp_path / suite, suite, user, "run")
    run("rm", "-rf", "--one-file-system", tmp_path / suite)
    assert "Verdict" in shown
