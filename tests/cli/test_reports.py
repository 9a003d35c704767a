"""Reports recorded on real machines, whose true state is known. scripts/add_report.py adds them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
INDEX = json.loads((ROOT / "tests/reports/index.json").read_text())


@pytest.mark.parametrize("name", INDEX)
def test_a_real_machine_gets_its_true_findings(gpuvet, name):
    report = gpuvet.report("report", ROOT / INDEX[name]["file"])
    assert sorted(set(report.codes())) == INDEX[name]["findings"]


@pytest.mark.parametrize("name", ["h100", "h200"])
def test_measured_thresholds_catch_a_small_loss_of_memory_bandwidth(gpuvet, name):
    stored = json.loads((ROOT / INDEX[name]["file"]).read_text())
    for metric in next(result for result in stored["results"] if result["check"] == "memory.bandwidth")["metrics"]:
        metric["value"] *= 0.92
    assert gpuvet.report("report", "-", input=json.dumps(stored)).codes() == ["memory.slow"]


def test_a_users_report_becomes_a_redacted_test_and_thresholds(gpuvet, tmp_path):
    copy = tmp_path / "copy"
    for file in ["scripts/add_report.py", "src/hardware/measured.cpp", "tests/reports/index.json"]:
        (copy / file).parent.mkdir(parents=True)
        shutil.copy(ROOT / file, copy / file)
    (copy / "tests/reports/index.json").write_text("{}")
    sent = json.loads((ROOT / "examples/h200.json").read_text())
    sent["node"]["hostname"] = "secret-host-3"
    (tmp_path / "sent.json").write_text(json.dumps(sent))

    def add(*arguments):
        script = [sys.executable, copy / "scripts/add_report.py", "--program", gpuvet.program, tmp_path / "sent.json"]
        return subprocess.run([*script, *arguments], capture_output=True, text=True)

    assert add("mine", "--healthy").returncode == 0
    assert "secret-host-3" not in (copy / "tests/reports/mine.json").read_text()
    (row,) = [line for line in (copy / "src/hardware/measured.cpp").read_text().splitlines() if "NVIDIA" in line]
    assert row in (ROOT / "src/hardware/measured.cpp").read_text()
    assert "fails until" in add("other", "--faulty", "link.width").stdout
    assert add("mine", "--healthy").returncode == 2
