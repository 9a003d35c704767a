"""Advice for someone who rents a machine, or buys one card."""

import json
import re

import pytest
from fleet import scale

PLACES = {
    "container": {"container": "Docker", "virtualization": "none"},
    "virtual machine": {"container": "none", "virtualization": "KVM"},
}


def with_lowered_limit(recording, place):
    recording.report["node"]["host"] |= place
    recording.gpus[0]["power"]["limit_w"] = 400
    scale(recording.report, "compute.tensor", 0.7, gpu=0)
    return recording


@pytest.mark.parametrize("place", PLACES)
def test_a_renter_is_told_the_cost_and_what_to_send(recorded, gpuvet, place):
    rented = with_lowered_limit(recorded(4), PLACES[place])
    action = rented.judge().finding("power.limit")["action"]
    assert f"outside your {place}" in action and "GPU 0 loses 30% of its speed" in action
    for form in ("text", "markdown", "html"):
        shown = gpuvet("report", "-", "--format", form, input=json.dumps(rented.report)).stdout
        assert "Please fix it" in shown and "nvidia-smi" not in shown


def test_a_lone_gpu_is_held_to_the_minimum_of_a_healthy_one(recorded):
    action = with_lowered_limit(recorded(1), PLACES["container"]).judge().finding("power.limit")["action"]
    assert 5 <= int(re.search(r"loses at least (\d+)%", action)[1]) < 30


def test_an_owner_gets_the_command(recorded):
    report = with_lowered_limit(recorded(4), {"container": "none", "virtualization": "none"}).judge()
    assert "nvidia-smi -pl" in report.finding("power.limit")["action"] and "provider_message" not in report


def test_a_dump_without_ecc_passes_with_its_memory_not_seen(gpuvet):
    dump = (gpuvet.root / "examples/h100.xml").read_text()
    assert "memory errors" not in dict(gpuvet.report("report", "-", input=dump, status=0).unseen())
    without = re.sub(r"<(current|pending)_ecc>Enabled", r"<\1_ecc>Disabled", dump)
    assert "memory errors" in dict(gpuvet.report("report", "-", input=without, status=0).unseen())
