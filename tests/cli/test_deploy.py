"""The files of deploy/, without a scheduler. tests/slurm runs the same scripts under Slurm."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template

import pytest
import yaml
from machine import gpu_address

DEPLOY = Path(__file__).parents[2] / "deploy"
FAULT = {"RemappedRows": [0, 0, 0, 1]}
FINDING = "FAIL: GPU 3: a fault [gpu.lost]"
HOOKS = ["prolog.sh", "health-check.sh"]


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def load(name, **values):
    text = (DEPLOY / name).read_text()
    return yaml.safe_load(Template(text).substitute(values) if values else text)


class Node:
    """The Slurm scripts as installed, among stand-ins that record their arguments."""

    def __init__(self, folder):
        self.folder = shutil.copytree(DEPLOY / "slurm", folder / "installed")
        self.path = f"{self.folder}:/usr/bin:/bin"
        self.configure(f"PATH={shlex.quote(self.path)}")
        self.program("scontrol", "echo 'NodeName=n1'; echo '   State=IDLE'")
        self.program("logger", "")

    def configure(self, line):
        with open(self.folder / "gpuvet.conf", "a") as file:
            print(line, file=file)

    def program(self, name, body):
        file = self.folder / name
        file.write_text(f'#!/bin/bash\nprintf "%s\\0" "$@" >>"$0.calls"\necho >>"$0.calls"\n{body}\n')
        file.chmod(0o755)

    def answer(self, line, status):
        self.program("gpuvet", f"printf '%s\\n' {shlex.quote(line)}; exit {status}")

    def attach(self, machine):
        exports = "".join(
            f"{name}={shlex.quote(machine.gpuvet.env[name])} " for name in ("LD_LIBRARY_PATH", "FAKE_NVML")
        )
        self.program("gpuvet", f'{exports}exec {shlex.quote(str(machine.gpuvet.build / "bin/gpuvet"))} "$@"')
        self.configure(f"FLAGS=({shlex.join(map(str, machine.flags()))})")

    def calls(self, name):
        file = self.folder / f"{name}.calls"
        return [line.split("\0")[:-1] for line in file.read_text().splitlines()] if file.exists() else []

    def drains(self):
        return [call[1:] for call in self.calls("scontrol") if call[0] == "update"]

    def flag(self, name):
        (call,) = self.calls("gpuvet")
        return call[call.index(name) + 1]

    def __call__(self, script, *arguments, **env):
        env = {"SLURMD_NODENAME": "n1", "SLURM_JOB_GPUS": "3", "SLURM_JOB_ID": "7"} | env
        return run(self.folder / script, *arguments, env=env, cwd=self.folder)


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


@pytest.mark.parametrize(("script", "status"), [("prolog.sh", 1), ("health-check.sh", 0)])
def test_a_failure_drains_with_the_finding_as_plain_text(node, script, status):
    line = "FAIL: GPU 3: $(touch made) `touch made`; \"a' * \\n State=RESUME [gpu.lost]"
    node.answer(line, 1)
    assert node(script).returncode == status
    assert node.drains() == [["NodeName=n1", "State=DRAIN", f"Reason=gpuvet: {line}"]]
    assert not (node.folder / "made").exists()


@pytest.mark.parametrize("script", HOOKS)
@pytest.mark.parametrize(
    "body", ["echo WARN", "echo FAIL; exit 2", "echo INCOMPLETE; exit 3", "echo FAIL; kill -KILL $$", "exit 1"]
)
def test_nothing_but_a_failed_verdict_drains(node, script, body):
    node.program("gpuvet", body)
    assert (node(script).returncode, node.drains()) == (0, [])
    assert (len(node.calls("gpuvet")), len(node.calls("logger"))) == (1, 1)


@pytest.mark.parametrize("script", HOOKS)
@pytest.mark.parametrize("setting", ["GPUVET=/missing/gpuvet", "FLAGS=(", "LIMIT_SECONDS=soon"])
def test_a_broken_installation_does_not_drain(node, script, setting):
    node.answer(FINDING, 1)
    node.configure(setting)
    assert (node(script).returncode, node.drains()) == (0, [])


@pytest.mark.parametrize("script", HOOKS)
def test_a_failure_drains_with_no_temporary_folder_and_a_process_left_behind(node, script):
    node.program("gpuvet", f"echo '{FINDING}'; sleep 8 2>/dev/null & exit 1")
    node(script, TMPDIR="/missing")
    assert len(node.drains()) == 1


def test_a_prolog_survives_a_hang_and_a_missing_file(node):
    node.program("gpuvet", "exec sleep 100")
    node.configure("LIMIT_SECONDS=0.2")
    assert (node("prolog.sh").returncode, node.drains()) == (0, [])
    (node.folder / "common.sh").unlink()
    assert node("prolog.sh").returncode == 0


@pytest.mark.parametrize("scontrol", ["echo '   Reason=new fans [admin@2026-01-01]'", "exit 1"])
def test_a_reason_that_may_be_there_is_kept(node, scontrol):
    node.answer(FINDING, 1)
    node.program("scontrol", scontrol)
    assert (node("prolog.sh").returncode, node.drains()) == (1, [])


def test_a_job_without_gpus_runs_nothing(node):
    node.answer(FINDING, 1)
    assert (node("prolog.sh", SLURM_JOB_GPUS="").returncode, node.calls("gpuvet")) == (0, [])


def test_mig_instances_go_by_uuid(node):
    node.answer("PASS", 0)
    node("prolog.sh", SLURM_JOB_GPUS="9,10", CUDA_VISIBLE_DEVICES="MIG-aa,MIG-bb")
    assert node.flag("--gpus") == "MIG-aa,MIG-bb"


def test_minor_numbers_become_addresses(node, tmp_path):
    for index, minor in enumerate([10, 0, 1]):
        (tmp_path / gpu_address(index)).mkdir()
        (tmp_path / gpu_address(index) / "information").write_text(f"Model: \t\t H100\nDevice Minor: \t {minor}\n")
    node.configure(f"NUMBERING=minor DRIVER_GPUS={shlex.quote(str(tmp_path))}")
    node.answer(FINDING, 1)
    assert node("prolog.sh", SLURM_JOB_GPUS="0,5").returncode == 0
    assert node("prolog.sh", SLURM_JOB_GPUS="0,1").returncode == 1
    assert node.flag("--gpus") == f"{gpu_address(1)},{gpu_address(2)}"


@pytest.mark.parametrize(("gpus", "status"), [("2,3", 1), ("4,5", 0)])
def test_the_prolog_judges_only_the_gpus_of_its_job(node, server, gpus, status):
    server.gpus[3] |= FAULT
    node.attach(server)
    assert node("prolog.sh", SLURM_JOB_GPUS=gpus, CUDA_VISIBLE_DEVICES="0,1").returncode == status
    assert [drain[2].endswith("[memory.remap_failed]") for drain in node.drains()] == [True] * status
    assert node.flag("--skip") == "link.host,link.peer,collective"
    assert node.calls("logger")[0][-1].startswith(f"job 7: exit {status or 3}:")


def test_the_health_check_is_passive_and_sees_every_gpu(node, server):
    server.gpus[6] |= FAULT
    node.attach(server)
    node("health-check.sh")
    assert node.flag("--level") == "passive"
    assert node.drains()[0][2].startswith("Reason=gpuvet: FAIL: GPU 6")


@pytest.mark.parametrize(("ran", "fault", "status"), [("abc", {}, 0), ("ac", {}, 3), ("ac", FAULT, 1)])
def test_a_partition_is_incomplete_without_every_report(node, lone, ran, fault, status):
    lone.gpus[0] |= fault
    node.attach(lone)
    node.program("scontrol", "printf '%s\\n' a b c")
    node.program(
        "srun", f'while [[ $1 == -* ]]; do shift; done; for n in {" ".join(ran)}; do SLURMD_NODENAME=$n "$@"; done'
    )
    flags = ["--level", "passive", *lone.flags()]
    done = node("vet-partition.sh", "the results", *flags, PATH=node.path, SLURM_JOB_NODELIST="a,b,c")
    assert (done.returncode, "b left no report" in done.stderr) == (status, "b" not in ran), done.stderr
    assert (node.folder / "the results/7/bad-hosts").read_text() == ("node-7\n" if fault else "")


@needs("promtool")
def test_the_alert_rules_pass_their_tests():
    done = run("promtool", "test", "rules", DEPLOY / "prometheus/alerts.test.yml")
    assert done.returncode == 0, done.stdout + done.stderr


@needs("systemd-analyze")
def test_systemd_accepts_the_units(gpuvet, tmp_path):
    units = [tmp_path / "gpuvet.service", tmp_path / "gpuvet.timer"]
    for unit in units:
        text = (DEPLOY / "prometheus" / unit.name).read_text()
        unit.write_text(text.replace("/usr/local/bin", str(gpuvet.build / "bin")))
    done = run("systemd-analyze", "verify", *units)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "gpuvet" in line]) == (0, [])


@needs("promtool")
def test_the_service_writes_the_metrics_that_the_alerts_read(server, gpuvet, tmp_path):
    server.gpus[3] |= FAULT
    service = (DEPLOY / "prometheus/gpuvet.service").read_text()
    _, *arguments, target = re.search("^ExecStart=(.*)", service, re.M)[1].split()
    file = tmp_path / Path(target).name
    assert gpuvet(*arguments, file, *server.flags()).returncode == 1
    assert run("promtool", "check", "metrics", input=file.read_text()).returncode == 0
    for rule in load("prometheus/alerts.yml")["groups"][0]["rules"]:
        for name, label in re.findall(r"(gpuvet_\w+)(?:\{(.*?)\})?", rule["expr"].replace("warn", "fail")):
            assert re.search(rf"^{name}\{{.*{label}", file.read_text(), re.M), rule["alert"]


@pytest.mark.parametrize(("status", "expected"), [(0, 0), (1, 1), (2, 0), (3, 0), (139, 0)])
def test_only_a_failure_stops_the_pod(node, status, expected):
    pod = load("kubernetes/init-container.yaml")["spec"]
    (init,) = pod["initContainers"]
    assert init["resources"] == pod["containers"][0]["resources"]
    node.answer(FINDING, status)
    command = [word.replace("/dev/termination-log", "message") for word in init["command"]]
    assert run(*command, env={"PATH": node.path}, cwd=node.folder).returncode == expected
    assert (node.folder / "message").read_text() == f"{FINDING}\n"


def test_the_log_of_a_node_job_is_a_report(lone, gpuvet):
    pod = load("kubernetes/node-job.yaml", NODE="n1.example", HOST="n1", GPUS=8)["spec"]["template"]["spec"]
    assert (pod["hostname"], pod["nodeSelector"]) == ("n1", {"kubernetes.io/hostname": "n1.example"})
    process = gpuvet.start(*pod["containers"][0]["args"], *lone.flags(), stderr=subprocess.STDOUT)
    assert json.loads(process.communicate(timeout=60)[0])["node"]["hostname"] == "node-7"
