"""Compares the output of every format with the stored one. `make golden` stores the current output for review."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from scenarios import SCENARIOS

STORED = Path(__file__).parent / "outputs"


def comparable(output, form):
    """Leaves out what only repeats the input or is the same on every page, and breaks HTML into lines."""
    if form == "json":
        report = json.loads(output)
        report.pop("node", None)
        for result in report.get("results", []):
            for repeated in ("telemetry", "series", "hops"):
                result.pop(repeated, None)
        output = json.dumps(report, indent=1) + "\n"
    if form == "html":
        output = re.sub(r"<(style|script)>.*?</\1>|(?<=<h2>Inventory</h2>).*", "", output, flags=re.DOTALL)
        output = re.sub(r"(?<!\n)<(?=(h\d|p|div|tr|li|dt|figure|text|rect)\b)", "\n<", output)
    return re.sub(r"(?<=gpuvet )\d+\.\d+\.\d+", "VERSION", output)


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_output_is_the_stored_one(gpuvet, tmp_path, monkeypatch, name):
    monkeypatch.delenv("GPU_UUID_SEED", raising=False)
    monkeypatch.chdir(tmp_path)
    build, formats = SCENARIOS[name]
    command = build(gpuvet, tmp_path)
    gpuvet.env.pop("COLUMNS", None)
    for form in formats:
        done = gpuvet(*command, "--format", form)
        output = f"exit status {done.returncode}\n" + comparable(done.stdout.replace(f"{tmp_path}/", ""), form)
        file = STORED / name / f"{form}.txt"
        if os.environ.get("GPUVET_UPDATE_GOLDEN"):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(output)
        assert output == file.read_text(), f"{file.name} differs. If the change is intended, run make golden."
