"""What a new user meets: the version, the manual, completions, and the choice of CUDA."""

import re
import subprocess
import sys

import pytest


def test_the_version_names_the_commit_cuda_and_architectures(gpuvet):
    pattern = r"gpuvet \d+\.\d+\.\d+\ncommit ([0-9a-f]{12}(-dirty)?|unknown)\nCUDA 1\d\.\d+\narchitectures .*sm_90.*\n"
    assert re.fullmatch(pattern, gpuvet("--version").stdout)


def test_the_manual_and_both_completions_have_every_flag(gpuvet):
    texts = [gpuvet("generate", kind).stdout.replace("\\-", "-") for kind in ("man", "bash", "zsh")]
    commands = re.findall(r"^  (\w+) ", gpuvet("--help").stdout.split("Commands:")[1].split("Options:")[0], re.M)
    assert {"run", "doctor", "generate"} <= set(commands)
    for command in commands:
        for word in {command, *re.findall(r"^ {2,10}(--[\w-]+)", gpuvet(command, "--help").stdout, re.M)}:
            assert all(word in text for text in texts), word


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("co", ["compare"]),
        ("--le", ["--level"]),
        ("--level s", ["standard"]),
        ("run --only health,link.", ["health,link.host", "health,link.peer"]),
        ("transpose cases --type c", ["c64", "c128"]),
        ("generate z", ["zsh"]),
        ("report ", []),
        ("run --out ", []),
    ],
)
def test_bash_completes(gpuvet, line, offers):
    call = 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gpuvet gpuvet "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
    script = gpuvet("generate", "bash").stdout + call
    assert (
        subprocess.check_output(["bash", "-c", script, "bash", "gpuvet", *line.split(" ")], text=True).split() == offers
    )


@pytest.mark.parametrize(
    ("module", "model", "runs_13"),
    [
        ("x86_64 Kernel Module  535.183.01  Sun May 12 19:39:15 UTC 2024", "NVIDIA H100 80GB HBM3", False),
        ("Open Kernel Module for x86_64  575.57.08  Release Build", "NVIDIA L4", False),
        ("Open Kernel Module for x86_64  580.65.06  Release Build", "NVIDIA H100 80GB HBM3", True),
        ("x86_64 Kernel Module  580.65.06  Sun Jul 27 07:14:19 UTC 2025", "Tesla V100-SXM2-32GB", False),
        (None, None, True),
    ],
)
def test_setup_picks_a_cuda_that_the_machine_runs(gpuvet, tmp_path, module, model, runs_13):
    if module:
        (tmp_path / "gpus/0").mkdir(parents=True)
        (tmp_path / "gpus/0/information").write_text(f"Model: \t\t {model}\n")
        (tmp_path / "version").write_text(f"NVRM version: NVIDIA UNIX {module}\nGCC version:  gcc version 12.2.0\n")
    command = ["bash", "-c", 'source scripts/toolchain.sh; runs_cuda_13 "$0"', tmp_path]
    assert (subprocess.run(command, cwd=gpuvet.root).returncode == 0) == runs_13


@pytest.mark.parametrize("ending", ["exit 1", "exit 0"], ids=["it fails", "it is interrupted, and says nothing"])
def test_a_broken_fetch_names_what_it_wanted_and_is_tried_again(gpuvet, tmp_path, ending):
    def fetch(body):
        (tmp_path / "micromamba").write_text(f'#!/bin/sh\nmkdir -p "$5/conda-meta"; {body}\n')
        (tmp_path / "micromamba").chmod(0o755)
        script = 'PATH=$PWD:$PATH; source "$0"; fetch_from_conda tools linux-64 ninja=1'
        command = ["bash", "-ec", script, gpuvet.root / "scripts/fetch.sh"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    broken = fetch(ending)
    assert broken.returncode == 1 and "ninja=1" in broken.stderr and "With no network" in broken.stderr
    assert fetch('touch "$5/conda-meta/ninja.json"').returncode == 0
    assert fetch("exit 1").stderr == ""


RATTLER_THAT_CRASHES_AT_SHUTDOWN = """
import atexit, os, types
atexit.register(os._exit, 139)
VirtualPackage = types.SimpleNamespace(detect=list)
async def solve(channels, packages, **options): return [{"ninja": "1.12"}[name] for name in packages]
async def install(records, folder, **options): os.mkdir(folder)
"""


@pytest.mark.parametrize(("package", "status", "message"), [("ninja", 0, ""), ("ninjo", 1, "conda-forge: 'ninjo'\n")])
def test_a_fetch_with_no_conda_ends_with_its_own_outcome(gpuvet, tmp_path, package, status, message):
    (tmp_path / "rattler.py").write_text(RATTLER_THAT_CRASHES_AT_SHUTDOWN)
    command = [sys.executable, gpuvet.root / "scripts/conda_forge.py", tmp_path / "tools", "linux-64", package]
    done = subprocess.run(command, env=gpuvet.env | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr, (tmp_path / "tools").exists()) == (status, message, status == 0)


def test_a_build_too_new_for_the_driver_names_the_package_and_blames_no_gpu(lone):
    older = int(re.search(r"CUDA (\d+)", lone.gpuvet("--version").stdout)[1]) - 1
    lone.gpuvet.env["FAKE_CUDA_VERSION"] = f"{older}040"
    report = lone.run(status=3)
    assert report.codes() == ["driver.too_old"]
    finding = report.finding("driver.too_old")
    assert f"runs CUDA {older}.4" in finding["message"] and "gpuvet-cuda12" in finding["action"]
    assert finding["gpus"] == [] and report.result("health")["status"] == "pass"
