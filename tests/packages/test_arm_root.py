"""The Arm packages in a Debian for Arm, under qemu. It has the libraries that on_arm.sh must do without."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from test_packages import PACKAGES, ROOT, package, run

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="a new root needs root")
DEBS = "bash,coreutils,python3,libstdc++6,libelf1,openmpi-bin"
WHEELS = ["gpuvet==0.2.0", "axisflip==0.2.0", "pytest", "hypothesis", "ml_dtypes", "nvidia-cufft-cu12==11.4.1.4"]


@pytest.fixture(scope="module")
def on_arm(tmp_path_factory):
    root = tmp_path_factory.mktemp("arm") / "root"
    run("mmdebstrap", "--variant=extract", "--architectures=arm64", f"--include={DEBS}", "bookworm", root)
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "_2_27", "2014")]
    where = ["--target", root / "opt/site", "--python-version=3.11", "--only-binary=:all:", "--find-links", PACKAGES]
    run(sys.executable, "-m", "pip", "install", *where, *platforms, *WHEELS)
    run("tar", "-xf", package("*-aarch64.tar.gz"), "-C", root / "opt", "--strip-components", "1")
    shutil.copytree(ROOT / "axisflip/python/tests", root / "opt/tests")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/bash\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")

    def inside(*command, status=0):
        enter = 'for folder in proc sys dev; do mount --rbind "/$folder" "$0/$folder"; done; exec chroot "$0" "$@"'
        env = ["/usr/bin/env", "-i", "HOME=/root", "PATH=/opt/site/bin:/usr/bin:/bin", "PYTHONPATH=/opt/site"]
        private = ["unshare", "--mount", "--propagation", "private", "bash", "-ec", enter, root]
        done = subprocess.run([*private, *env, *command], capture_output=True, text=True, timeout=600)
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    assert inside("uname", "-m") == "aarch64\n"
    return inside


def test_the_census_reads_a_library_for_arm(on_arm):
    (toolkit,) = json.loads(on_arm("gpuvet", "toolkits", "/opt/site/nvidia", "--format", "json"))["toolkits"]
    (cufft,) = [library for library in toolkit["libraries"] if library["soname"] == "libcufft.so.11"]
    assert cufft["version"] == "11.4.1.4" and {"87", "90"} <= set(cufft["cubins"])


def test_the_doctor_follows_what_a_module_loads(on_arm):
    assert "/opt/site/axisflip/_core.so" in on_arm("gpuvet", "doctor")


def test_axisflip_serves_numpy(on_arm):
    assert " passed" in on_arm("python3", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "/opt/tests")


def test_two_ranks_find_each_other(on_arm):
    loopback = ["OMPI_MCA_plm=isolated", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp"]
    loopback += ["OMPI_MCA_btl_tcp_if_include=lo", "OMPI_MCA_oob_tcp_if_include=lo"]
    launch = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", "2"]
    # With no GPU the verdict is incomplete.
    report = on_arm("env", *loopback, *launch, "/opt/bin/gpuvet", "cluster", "--format", "json", status=3)
    assert [node["ranks"] for node in json.loads(report)["nodes"]] == [2]
