"""Files that a release wrote must open, whole, in every later one. Never edit those under tests/released."""

import json
from pathlib import Path

import pytest

RELEASES = sorted((Path(__file__).parent.parent / "released").glob("[0-9]*"))
JUDGED = {"expected", "status", "findings", "verdict", "version", "schema"}


def facts(value, path=""):
    if isinstance(value, dict):
        return {fact for key, item in value.items() if key not in JUDGED for fact in facts(item, f"{path}.{key}")}
    if isinstance(value, list):
        return {fact for place, item in enumerate(value) for fact in facts(item, f"{path}[{place}]")}
    return {(path, value)}


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_report_keeps_every_fact_and_its_verdict(gpuvet, release):
    stored = json.loads((release / "report.json").read_text())
    opened = gpuvet.report("report", release / "report.json")
    assert len(facts(stored)) > 500 and not facts(stored) - facts(opened)
    assert opened["verdict"] == stored["verdict"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_an_expectation_file_keeps_every_term(gpuvet, release):
    opened = gpuvet.report("report", release / "report.json", "--expect", release / "expect.toml", status=0)
    assert not facts(json.loads((release / "expect.json").read_text())) - facts(opened["order"])
