"""The checks between GPUs, with one real GPU at every end."""

import json
import os
import signal
import subprocess
import time

import pytest

LINKS = ("run", "--gpus", "0", "--level", "standard", "--only", "link.peer,collective")


def test_one_gpu_gives_no_link_figure(gpuvet):
    report = gpuvet.report(*LINKS, status=3)
    assert [(r["status"], r["metrics"]) for r in report["results"]] == [("skipped", [])] * 2


@pytest.mark.parametrize("ranks", [2, 4])
def test_every_transfer_and_operation_is_right(gpuvet, ranks):
    report = gpuvet.report(*LINKS, "--rehearse", ranks, "--sizes", "1M", status=0)
    assert report.codes("info") == ["run.rehearsal"]
    peer, collective = report.result("link.peer")["metrics"], report.result("collective")["metrics"]
    assert sum(m["name"] == "bandwidth" for m in peer) == ranks * (ranks - 1)
    assert sum(m["name"] == "bus_bandwidth" for m in collective) == 12
    assert all(
        m["verification"]["checked"] > 0 and "expected" not in m for m in peer + collective if m["name"] != "access"
    )
    assert report.result("collective")["conditions"]["transport"] == "NET/Socket"


def test_every_verifier_catches_a_planted_bit(gpuvet):
    report = gpuvet.report(*LINKS, "--rehearse", 2, "--sizes", "64K", "--plant", "wrong", status=1)
    assert {m["verification"]["wrong"] for r in report["results"] for m in r["metrics"] if "verification" in m} == {1}


@pytest.mark.parametrize(("sign", "codes"), [(signal.SIGSTOP, ["run.hang"]), (signal.SIGKILL, ["run.killed"])])
def test_a_rank_that_stops_or_dies_ends_the_collective(gpuvet, sign, codes):
    flags = ("--only", "collective", "--rehearse", 2, "--sizes", "1M..1G", "--timeout", "5s", "--format", "json")
    run = gpuvet.start("run", "--gpus", "0", "--level", "standard", *flags)
    time.sleep(4)
    os.kill(int(subprocess.check_output(["pgrep", "-n", "-P", str(run.pid)])), sign)
    findings = json.loads(run.communicate(timeout=15)[0])["findings"]
    assert [f["code"] for f in findings if f["severity"] != "info"] == codes
