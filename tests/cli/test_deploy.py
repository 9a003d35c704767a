"""The files of deploy/ for Prometheus and Kubernetes, with neither running."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from string import Template

import pytest
import yaml
from slurm_node import DEPLOY, FAULT, FINDING, run


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def load(name, **values):
    text = (DEPLOY / name).read_text()
    return yaml.safe_load(Template(text).substitute(values) if values else text)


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
    arguments = [word.replace("/var/lib/gpuvet", str(tmp_path)) for word in arguments]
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


def test_a_pod_that_finds_no_driver_does_not_start_in_silence(lone, gpuvet, tmp_path):
    lone.nvml["Init"] = {"error": 9}
    (init,) = load("kubernetes/init-container.yaml")["spec"]["initContainers"]
    program = f"{gpuvet.program} run {' '.join(map(str, lone.flags()))}"
    command = [
        word.replace("/dev/termination-log", "message").replace("gpuvet run", program) for word in init["command"]
    ]
    done = run(*command, env=gpuvet.env, cwd=tmp_path)
    assert done.returncode == 1 and "[driver.missing]" in done.stdout


def test_the_log_of_a_node_job_is_a_report(server, gpuvet):
    pod = load("kubernetes/node-job.yaml", NODE="n1.example", HOST="n1", GPUS=8)["spec"]["template"]["spec"]
    assert (pod["hostname"], pod["nodeSelector"]) == ("n1", {"kubernetes.io/hostname": "n1.example"})
    process = gpuvet.start(*pod["containers"][0]["args"], *server.flags(), stderr=subprocess.STDOUT)
    assert json.loads(process.communicate(timeout=60)[0])["node"]["hostname"] == "node-7"


@pytest.mark.parametrize("has_room", [True, False])
def test_the_charts_loop_never_leaves_an_old_pass(lone, gpuvet, tmp_path, has_room):
    for name in ("verdict", "report.json", "gpuvet.prom"):
        (tmp_path / name).write_text("0 PASS\n")
    lone.gpus[0] |= FAULT
    env = gpuvet.env | dict.fromkeys(("STATE", "METRICS", "SHARED"), str(tmp_path))
    env |= {"PATH": f"{tmp_path}:{gpuvet.build}/bin:/usr/bin:/bin", "DEVICES": str(lone.root / "dev"), "NODE_NAME": "n"}
    (tmp_path / "sleep").write_text("#!/bin/sh\nkill $PPID")
    (tmp_path / "sleep").chmod(0o755)
    script = f'trap "" XFSZ; ulimit -f {"unlimited" if has_room else 0}; exec sh "$@"'
    done = run("sh", "-c", script, "-", DEPLOY / "kubernetes/chart/files/watch.sh", *lone.flags(), env=env)
    assert done.stdout.startswith("1 FAIL")
    left = {file.name: file.read_text() for file in tmp_path.iterdir() if file.name in ("verdict", "gpuvet.prom")}
    if has_room:
        assert left["verdict"] == done.stdout and 'verdict="fail"} 1' in left["gpuvet.prom"]
    else:
        assert left == {}
