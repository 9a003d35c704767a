"""deploy/ansible against real sshd processes on loopback. Each stands for a synthetic server with the test NVML."""

import getpass
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent.parent / "cli"))
from machine import Machine, wait_until

SSHD_CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/user_key.pub
PidFile none
StrictModes no
UsePAM yes
PasswordAuthentication no
KbdInteractiveAuthentication no
Subsystem sftp internal-sftp
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Delivery:
    def __init__(self, folder, gpuvet):
        self.folder, self.gpuvet = folder, gpuvet
        self.hosts, self.servers, self.reserved = {}, {}, []
        for key in ("host_key", "user_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)

    def add(self, name, gpus=2, **answers):
        machine = Machine(self.folder / name, self.gpuvet, gpus)
        machine.write("sys/class/dmi/id/product_serial", f"CHASSIS-{name}")
        machine.gpus[0] |= answers
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (config := self.folder / f"{name}.conf").write_text(SSHD_CONFIG.format(port=port, folder=self.folder))
        self.servers[name] = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", config])
        wait_until(lambda: is_listening(port))
        self.hosts[name] = {
            "ansible_port": port,
            "gpuvet_flags": [str(flag) for flag in machine.flags()],
            "gpuvet_environment": {key: self.gpuvet.env[key] for key in ("LD_LIBRARY_PATH", "FAKE_NVML")},
        }

    def switch_off(self, name):
        """Its port stays bound, so that connections are refused and nothing else can take it."""
        server = self.servers.pop(name)
        server.terminate()
        server.wait()
        self.reserved.append(held := socket.socket())
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", self.hosts[name]["ansible_port"]))

    def play(self, *flags, order="2x H100 SXM"):
        shared = {
            "ansible_host": "127.0.0.1",
            "ansible_user": getpass.getuser(),
            "ansible_ssh_private_key_file": str(self.folder / "user_key"),
            "ansible_ssh_args": "-F none -o IdentitiesOnly=yes -o UserKnownHostsFile=/dev/null",
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_remote_tmp": str(self.folder / "ansible"),
            "ansible_async_dir": str(self.folder / "ansible"),
            "gpuvet_become": False,
            "gpuvet_level": "passive",
            "gpuvet_poll_seconds": 1,
            "gpuvet_remote_folder": str(self.folder),
            "gpuvet_local_program": str(self.gpuvet.program),
            "gpuvet_order": order,
        }
        (self.folder / "hosts.json").write_text(json.dumps({"all": {"hosts": self.hosts, "vars": shared}}))
        settings = {"PWD": self.folder, "ANSIBLE_HOME": self.folder / "ansible", "ANSIBLE_HOST_KEY_CHECKING": "false"}
        return subprocess.run(
            ["ansible-playbook", "-i", "hosts.json", self.gpuvet.root / "deploy/ansible/accept.yml", *flags],
            cwd=self.folder,
            env=os.environ | settings | {"LC_ALL": "C.UTF-8", "ANSIBLE_PIPELINING": "true"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def outcomes(self):
        out = self.folder / "acceptance"
        comparison = self.gpuvet.report("compare", out / "reports", "--roster", out / "roster.txt")
        return {host["host"]: host["acceptance"] for host in comparison["hosts"]}


@pytest.fixture
def delivery(tmp_path, gpuvet):
    made = Delivery(tmp_path, gpuvet)
    yield made
    for server in made.servers.values():
        server.terminate()
        server.wait()
    for held in made.reserved:
        held.close()


def test_a_faulty_host_is_rejected_and_an_unreachable_one_is_missing(delivery, tmp_path):
    delivery.add("gpu00")
    delivery.add("gpu01")
    delivery.add("gpu02", RemappedRows=[0, 0, 0, 1])
    delivery.switch_off("gpu00")
    done = delivery.play()
    assert done.returncode != 0 and "FAIL: gpu02" in done.stdout, done.stdout + done.stderr
    assert delivery.outcomes() == {"gpu00": "missing", "gpu01": "accepted", "gpu02": "rejected"}
    page = (tmp_path / "acceptance/acceptance.html").read_text()
    assert "Acceptance of 3 nodes" in page and "CHASSIS-gpu01" in page and "Signature" in page
    assert list(tmp_path.glob("gpuvet.*")) == []


def test_an_earlier_report_does_not_stand_for_a_host_that_is_down_now(delivery):
    delivery.add("gpu00")
    delivery.add("gpu01")
    done = delivery.play()
    assert done.returncode == 0, done.stdout + done.stderr
    delivery.switch_off("gpu01")
    done = delivery.play("--limit", "gpu01")
    assert done.returncode != 0 and "INCOMPLETE: gpu01" in done.stdout, done.stdout + done.stderr
    assert delivery.outcomes() == {"gpu00": "accepted", "gpu01": "missing"}


def test_a_bad_order_stops_it_before_any_host_is_touched(delivery):
    delivery.add("gpu00")
    done = delivery.play(order="absent.toml")
    assert done.returncode != 0 and "absent.toml" in done.stdout and "Copy the program" not in done.stdout
