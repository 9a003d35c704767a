"""The Helm chart on a real API server, and its containers' scripts outside a container. No pod runs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from servers import free_port, require, serving, wait_for

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from machine import Machine

CHART = Path(__file__).parents[2] / "deploy/kubernetes/chart"
EVERYTHING = "--set=metrics.exporterImage=exporter:1,problemDetector.image=detector:1,job.node=gpu-7.example"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=90, **options)


def rendered(*flags):
    require("helm")
    done = run("helm", "template", "gpuvet", CHART, *flags)
    assert done.returncode == 0, done.stderr
    return {each["kind"]: each for each in yaml.safe_load_all(done.stdout) if each}


@pytest.fixture
def cluster(tmp_path):
    """The environment in which helm and kubectl reach it."""
    require("etcd", "kube-apiserver", "kubectl", "helm", "openssl")
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    run("openssl", "genrsa", "-out", tmp_path / "key")
    (tmp_path / "tokens").write_text("secret,admin,1,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": f"{tmp_path}/apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": "secret"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (tmp_path / "config").write_text(json.dumps(config))
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "config")}
    etcd = ["etcd", f"--data-dir={tmp_path}/etcd", f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    api = ["kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1", f"--secure-port={port}"]
    api += ["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--cert-dir={tmp_path}"]
    api += [f"--token-auth-file={tmp_path}/tokens", "--authorization-mode=RBAC", "--allow-privileged"]
    api += [f"--service-account-{name}-file={tmp_path}/key" for name in ("key", "signing-key")]
    api += ["--service-account-issuer=test", "--service-cluster-ip-range=192.0.2.0/24"]
    with serving(tmp_path / "etcd.log", *etcd, env=env), serving(tmp_path / "api.log", *api, env=env):
        wait_for(lambda: run("kubectl", "get", "--raw=/readyz", env=env).stdout == "ok", tmp_path / "api.log")
        yield env


def test_on_gke_the_driver_is_mounted_and_no_runtime_class_is_needed():
    pod = rendered("--values", CHART / "gke-values.yaml")["DaemonSet"]["spec"]["template"]["spec"]
    (watcher,) = [container for container in pod["containers"] if container["name"] == "gpuvet"]
    assert "runtimeClassName" not in pod and pod["nodeSelector"] == {"cloud.google.com/gke-gpu": "true"}
    assert "/usr/local/nvidia" in [mount["mountPath"] for mount in watcher["volumeMounts"]]


def test_the_api_server_takes_the_chart_and_grants_no_more_than_is_needed(cluster):
    for flags in ([], [EVERYTHING], ["--set=kernelLog=false,runtimeClassName=,metrics.textfileFolder=/var/text"]):
        assert run("helm", "lint", "--strict", CHART, *flags).returncode == 0
        manifests = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(rendered(*flags).values())})
        done = run("kubectl", "create", "--dry-run=server", "--validate=strict", "-f-", input=manifests, env=cluster)
        assert done.returncode == 0, done.stderr
    for _ in range(2):
        done = run("helm", "upgrade", "--install", "gpuvet", CHART, EVERYTHING, env=cluster)
        assert done.returncode == 0, done.stderr

    def may(*what):
        return run("kubectl", "auth", "can-i", "--as=system:serviceaccount:default:gpuvet", *what, env=cluster).stdout

    assert may("patch", "nodes", "--subresource=status") == "yes\n"
    assert may("patch", "nodes") == may("get", "secrets") == may("delete", "pods") == "no\n"
    wrong = manifests.replace('"hostPath"', '"hostPaths"')
    assert "unknown field" in run("kubectl", "create", "--validate=strict", "-f-", input=wrong, env=cluster).stderr


def test_only_the_reader_of_the_log_is_privileged_and_bad_values_are_refused():
    def privileged(*flags):
        pod = rendered(EVERYTHING, *flags)["DaemonSet"]["spec"]["template"]["spec"]
        return [each["name"] for each in pod["containers"] if "capabilities" not in each["securityContext"]]

    assert (privileged(), privileged("--set=kernelLog=false")) == (["kernel-log"], [])
    assert run("helm", "template", CHART, "--set=job.level=deep").returncode != 0


@pytest.mark.parametrize(("xid", "status", "start"), [(13, 0, "PASS"), (119, 1, "FAIL: GPU 3: Xid 119")])
def test_a_line_of_the_hosts_log_reaches_the_plugin(gpuvet, tmp_path, xid, status, start):
    files = rendered("--set=order=[gpu]\ncount = 8")["ConfigMap"]["data"]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    machine = Machine(tmp_path, gpuvet, 8)
    del machine.gpus[3]["Field:230:0"]
    machine.xid(3, xid)
    for name in ("host", "shared", "state"):
        (tmp_path / name).mkdir()
    (machine.root / "dev/kmsg").rename(tmp_path / "host/kmsg")
    env = gpuvet.env | {"PATH": f"{gpuvet.build}/bin:/usr/bin:/bin", "NODE_NAME": "gpu-7", "INTERVAL_SECONDS": "5"}
    env |= {
        name: str(tmp_path / folder)
        for name, folder in [("STATE", "state"), ("METRICS", "state"), ("SHARED", "shared")]
    }
    log, verdict = tmp_path / "log", tmp_path / "state/verdict"
    config = json.loads(files["plugin.json"])
    plugin = ["sh", tmp_path / "plugin.sh", verdict, config["rules"][0]["args"][1]]
    assert run(*plugin).returncode == 3

    with serving(log, "sh", tmp_path / "copy-log.sh", env=env | {"DEVICES": str(tmp_path / "host")}):
        wait_for((tmp_path / "shared/kmsg").exists, log)
    watch = ["sh", tmp_path / "watch.sh", "--expect", tmp_path / "order.toml", *machine.flags()]
    with serving(log, *watch, env=env | {"DEVICES": str(machine.root / "dev")}):
        wait_for((tmp_path / "state/gpuvet.prom").exists, log)
    done = run(*plugin)
    assert (done.returncode, done.stdout[: len(start)]) == (status, start)
    assert len(done.stdout.strip().encode()) <= config["pluginConfig"]["max_output_length"]
    assert config["rules"][0]["condition"] == config["conditions"][0]["type"]
    assert gpuvet.report("history", tmp_path / "state/history.db")["hosts"][0]["host"] == "gpu-7"
    os.utime(verdict, (0, 0))
    assert run(*plugin).returncode == 3
