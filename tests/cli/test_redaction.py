"""--redact, tested by planting a marker in every input and searching every output for it."""

import json
import re
import tarfile

import pytest
from machine import gpu_address, gpu_uuid

FORMATS = ("text", "json", "html", "markdown", "csv", "junit", "prometheus", "brief", "line")
# Each is a secret in its setting. Those that are made of public words get past a check of single words.
SECRETS = {
    "zorgon": "zorgon:4711:4712 [0] transport/net_ib.cc:1698 NCCL WARN",
    "gpu-017": "peer gpu-017<4711>",
    "gpu017": "to gpu017",
    "storage.cluster.local": "from storage.cluster.local",
    "[03-09]": "on gpu[03-09]",
    "/home/will": "/home/will/test/main.py",
    "data/will": "open data/will/test",
    "~will": "~will/x",
    "will@": "will@test",
    "=will": "user=will",
    "10.20.30.40": "connect to 10.20.30.40<5000>",
    "10-20-30-41": "ip-10-20-30-41",
    "fe80::": "via fe80::1:2%eth0",
    "2001:": "[2001:0:0:1:0:0:0:7]:22",
    "42:10:11": "MAC 02:42:10:11:00:02",
    "0242ac110002": "enx0242ac110002",
    "b83fd20300a1b2c3": "GUID 0xb83fd20300a1b2c3",
    "1650000000005": "board 1650000000005",
    "7654321": "Serial Number: 7654321",
    "Müller": "for Müller",
    "sk_live_9Qx": "TOKEN=sk_live_9Qx",
}


def shown(markers, text):
    return [marker for marker in markers if marker.lower() in text.lower()]


def every_format(gpuvet, *arguments, formats=FORMATS, **options):
    outputs = [gpuvet(*arguments, "--format", form, **options) for form in formats]
    assert all(done.stdout for done in outputs), outputs[0].stderr
    return "".join(done.stdout for done in outputs)


def unpacked(archive):
    with tarfile.open(archive) as files:
        return "".join(files.extractfile(each).read().decode("latin-1") for each in files)


def test_free_text_keeps_the_message_and_no_name(recorded, gpuvet):
    public = (
        "NET/IB: Got completion from mlx5_3:1 with status 12, ncclSystemError at 0000:43:00.0, 0x7f3a00 (FP32, 80GB)"
    )
    recording = recorded()
    recording.add_incident("collective_error", [0], "; ".join([public, *SECRETS.values()]))
    assert shown(SECRETS, json.dumps(recording.judge(), ensure_ascii=False)) == list(SECRETS)
    assert shown(SECRETS, every_format(gpuvet, "report", "-", "--redact", input=json.dumps(recording.report))) == []
    assert recording.judge("--redact")["incidents"][0]["detail"].startswith(public)


def plant(value, marker, parent="", field=""):
    """Adds marker(PARENT.FIELD) to each text that is no enumerator and no key of another record."""
    if isinstance(value, dict):
        return {name: plant(item, marker, field, name) for name, item in value.items()}
    if isinstance(value, list):
        return [plant(item, marker, parent, field) for item in value]
    fixed = "verdict remedy severity status level plant better source kind chassis compute_mode events gpudirect_rdma"
    if not isinstance(value, str) or field in fixed.split() or value.startswith("GPU-") or field == "operations":
        return value
    return f"{value} {marker(f'{parent}.{field}')}"


@pytest.fixture
def full_report(server, recorded, tmp_path):
    """A report with most kinds of record: the facts of the test server, and the recorded results."""
    server.add_drive(0)
    server.mount("/", "ext4", "/dev/sda1")
    server.xid(0, 79)
    server.gpus[0]["Compute"] = [[77, 2**30]]
    server.passive("--out", tmp_path / "earlier")
    (tmp_path / "order.toml").write_text('[gpu]\nmodel = "H100"\n[[waive]]\ncode = "link.width"\nreason = "known"')
    flags = ["--history", tmp_path / "past.db", "--baseline", tmp_path / "earlier", "--expect", tmp_path / "order.toml"]
    report = dict(server.passive(*flags))
    report["node"] |= {"gpus": report["node"]["gpus"][:1], "pci": report["node"]["pci"][:6], "connections": []}
    report["results"] = recorded().report["results"]
    report["incidents"] = [{"kind": "crash", "gpus": [gpu_uuid(0)], "stage": "burn", "detail": "it crashed"}]
    report["replay"] = {"command": ["train"], "output": "out", "runs": [{"gpu": gpu_uuid(0), "detail": "failed"}]}
    report["evidence"] = ["file"]
    return report


def test_only_fields_that_are_declared_harmless_keep_their_text(full_report, gpuvet):
    fields = []

    def marker(field):
        fields.append(field)
        return f"zqx{len(fields)}marker"

    planted = json.dumps(plant(full_report, marker))
    output = every_format(gpuvet, "report", "-", "--redact", input=planted)
    kept = {fields[int(number) - 1] for number in re.findall(r"zqx(\d+)marker", output)}
    table = (gpuvet.root / "src/render/redaction/fields.cpp").read_text().partition("Treatment::identifier")[2]
    declared = re.findall(r"[\w*]+\.\w+", table)
    assert len(set(fields)) > 100 and "gpus.name" in kept
    assert {field for field in kept if field not in declared and f"*.{field.split('.')[1]}" not in declared} == set()


def test_no_output_has_a_control_character(full_report, gpuvet, tmp_path):
    (file := tmp_path / "planted.json").write_text(json.dumps(plant(full_report, lambda _: "\x1b[2J\x9b\x07\r\x7f")))
    output = every_format(gpuvet, "report", file) + every_format(gpuvet, "compare", file, file)
    assert gpuvet("bundle", tmp_path / "claim.tgz", "--report", file).returncode == 0
    output += unpacked(tmp_path / "claim.tgz").encode("latin-1").decode()
    for arguments in (["expect", file], ["report", "\x1b[2J"], ["--\x1b[2J"], ["explain", "\x1b[2J\x9b"]):
        done = gpuvet(*arguments)
        output += done.stdout + done.stderr
    assert re.findall(r".{0,30}[\x00-\x08\x0b-\x1f\x7f-\x9f]", output) == []


def test_a_live_run_and_its_bundle_name_nothing(server, gpuvet, tmp_path):
    server.write("proc/sys/kernel/hostname", "hopper.zorgon.test")
    server.nvml["ProcessName:77"] = "zprogram"
    server.gpus[2]["Compute"] = [[77, 2**30]]
    server.mount("/home/zuser", "zfs", "tank/zowner", "ro")
    server.log("NVRM: GPU Board Serial Number: 1659999999995")
    server.xid(5, 79, program="zjob")
    server.log('audit: name="/dev/nvidia0" comm="zaudited" \x1b[2J')
    dump = "    Hostname   : big\n    Name    : /home/zuser/x\n    Chassis Serial Number : 12\n    New Label : 350 W"
    (smi := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{dump}\\nzstray \\033[2J\\n'")
    smi.chmod(0o755)
    gpuvet.env["PATH"] = f"{tmp_path}:/usr/bin:/bin"
    markers = ["hopper.", "zorgon", "zprogram", "zuser", "zowner", "1659999999995", "zjob", "zaudited", "zstray"]
    markers += [": big", "Number : 12", "1000000000005", gpu_uuid(5)[4:]]

    def everything(*flags):
        server.passive("--out", tmp_path / "out", "--history", tmp_path / "past.db", *flags)
        assert gpuvet("bundle", tmp_path / "claim.tgz", *server.flags(), *flags).returncode == 0
        return unpacked(tmp_path / "claim.tgz") + "".join(file.read_text() for file in (tmp_path / "out").iterdir())

    plain, hidden = everything(), everything("--redact")
    assert (shown(markers, plain), shown(markers, hidden), "\x1b" in plain) == (markers, [], False)
    assert "New Label : 350 W" in hidden and f"Xid (PCI:{gpu_address(5)[:-2]}): 79" in hidden


@pytest.mark.parametrize("command", ["report", "compare"])
def test_files_and_the_hosts_in_them_are_hidden(gpuvet, tmp_path, command):
    (folder := tmp_path / "zfolder").mkdir()
    (folder / "hopper.smi").write_text((gpuvet.root / "tests/evidence/query.txt").read_text())
    failure = "zpeer:1:2 [0] misc/socket.cc:49 NCCL WARN Connection closed by remote peer zremote<4711>\n"
    failure += "zpeer: Test NCCL failure common.cu:1 'remote process exited or there was a network error'\n"
    start = "".join((gpuvet.root / "tests/evidence/nccl-tests.txt").read_text().splitlines(True)[:-4])
    (folder / "zjob-417.log").write_text(
        start + "zpeer:1:2 [0] NCCL INFO NCCL_TOPO_FILE set by environment to zvalue.\n" + failure
    )
    markers = ["zfolder", "hopper.smi", "zjob", "zpeer", "zremote", "zvalue"]
    assert "zremote" in every_format(gpuvet, command, folder, formats=["json"])
    assert shown(markers, every_format(gpuvet, command, folder, "--redact")) == []


def test_replay_hides_the_command_and_what_it_said(server, gpuvet):
    script = f"[ $CUDA_VISIBLE_DEVICES != {gpu_uuid(1)} ] && echo zsaid || {{ echo /home/zuser >&2; exit 1; }}"
    flags = ["replay", "--gpus", "0,1", "--repeats", "1", *server.flags(), "--format", "json"]
    markers = ["zsaid", "zuser", "--password", "open sesame"]
    outputs = [
        gpuvet(*flags, *more, "--", "sh", "-c", script, "--password", "open sesame") for more in ([], ["--redact"])
    ]
    assert [shown(markers, done.stdout) for done in outputs] == [markers, []]


def test_the_texts_of_findings_survive(recorded, gpuvet):
    recording = recorded()
    for kind in gpuvet.report("list", "--findings")["findings"]:
        recording.add_incident("crash", [0], f"{kind['meaning']}. {kind['action']}")
    details = [incident["detail"] for incident in recording.judge("--redact")["incidents"]]
    originals = [incident["detail"] for incident in recording.report["incidents"]]
    assert {
        word for old, new in zip(originals, details, strict=True) for word in old.split() if word not in new
    } == set()
