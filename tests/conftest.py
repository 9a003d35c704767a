"""Runs the built program. GPUVET_BUILD names the build folder; CTest sets it.

GPUVET_PROGRAM names another program to test, such as the one from a wheel.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("GPUVET_BUILD", ROOT / "build")).resolve()
PROGRAM = Path(os.environ.get("GPUVET_PROGRAM", BUILD / "bin/gpuvet")).resolve()
os.environ["PATH"] += f":{ROOT}/.deps/promtool/usr/bin:{ROOT}/.deps/kubernetes/bin"


class Gpuvet:
    root = ROOT
    build = BUILD

    def __init__(self):
        self.env = dict(os.environ)
        self.program = PROGRAM

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen([self.program, *map(str, arguments)], env=self.env, text=True, **options)

    def __call__(self, *arguments, input=None):
        process = self.start(*arguments, stdin=subprocess.PIPE)
        out, err = process.communicate(input, timeout=280)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def report(self, *arguments, status=None, input=None):
        done = self(*arguments, "--format", "json", input=input)
        assert done.stdout, done.stderr
        report = Report(json.loads(done.stdout))
        assert status is None or done.returncode == status, report.get("findings", done.stderr)
        return report


class Report(dict):
    def codes(self, *severities):
        return [f["code"] for f in self["findings"] if f["severity"] in (severities or ("warn", "fail"))]

    def blame(self):
        return [(f["severity"], f["code"], f["gpus"]) for f in self["findings"]]

    def alarms(self):
        return [(f["severity"], f["code"], f["gpus"], f["remedy"]) for f in self["findings"] if f["severity"] != "info"]

    def parts(self):
        """What needs action on the host, which blames no GPU."""
        alarms = [f for f in self["findings"] if f["severity"] != "info"]
        assert not any(f["gpus"] for f in alarms), alarms
        return [(f["severity"], f["code"], f["parts"], f["remedy"]) for f in alarms]

    def unseen(self):
        return [(entry["subject"], entry["gpus"]) for entry in self["unchecked"]]

    def finding(self, code):
        (found,) = [f for f in self["findings"] if f["code"] == code]
        return found

    def result(self, check):
        return next(r for r in self["results"] if r["check"] == check)

    def value(self, check, name):
        return next(m["value"] for m in self.result(check)["metrics"] if m["name"] == name)


@pytest.fixture
def gpuvet(tmp_path):
    program = Gpuvet()
    program.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    return program
