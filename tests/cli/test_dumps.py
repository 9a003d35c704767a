"""nvidia-smi's XML, from the recorded H100."""

import re

import pytest


@pytest.fixture
def dump(gpuvet):
    return (gpuvet.root / "examples/h100.xml").read_text()


def changed(xml, **values):
    for tag, value in values.items():
        xml, count = re.subn(f"<{tag}>[^<]*", f"<{tag}>{value}", xml, count=1)
        assert count == 1, tag
    return xml


def test_a_healthy_dump_passes_and_says_what_it_cannot_show(gpuvet, dump):
    report = gpuvet.report("report", "-", "--strict", input=dump, status=0)
    assert report.codes("info") == ["dump.limits"] and report["node"]["gpus"][0]["pci"] == "0000:00:06.0"


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ({"sram_uncorrectable_parity": 1}, "ecc.uncorrected"),
        ({"dram_uncorrectable": 1}, "ecc.uncorrected"),
        ({"remapped_row_failure": "Yes"}, "memory.remap_failed"),
        ({"tpc_repair_pending": "Yes"}, "memory.repair_pending"),
        ({"unrepairable_memory": "Yes"}, "memory.unrepairable"),
        ({"sram_threshold_exceeded": "Yes"}, "memory.sram_threshold"),
        ({"row_remapper_histogram_none": "1 bank(s)"}, "memory.spares_low"),
        ({"gpu_recovery_action": "Reset"}, "gpu.recovery"),
        ({"clocks_event_reason_hw_power_brake_slowdown": "Active"}, "clock.power_brake"),
        ({"clocks_event_reasons_counters_hw_therm_slowdown": "2000000000000 us"}, "clock.past_slowdown"),
        ({"current_power_limit": "350.00 W"}, "power.limit"),
        ({"gpu_temp_tlimit": "-1 C"}, "thermal.margin"),
        ({"current_link_width": "4x"}, "link.width"),
        ({"state": "In Progress"}, "fabric.not_ready"),
        ({"state": "Completed", "route_unhealthy": "True"}, "fabric.unhealthy"),
        ({"summary": "Unhealthy"}, "fabric.unhealthy"),
        ({"remapped_row_failure": "GPU requires reset"}, "gpu.lost"),
        ({"gpu_temp": "GPU is lost"}, "gpu.lost"),
        ({"gpu_temp": "Unknown Error"}, "gpu.lost"),
    ],
)
def test_a_dump_meets_the_same_rules(gpuvet, dump, values, code):
    assert gpuvet.report("report", "-", input=changed(dump, **values)).codes() == [code]


def test_siblings_in_a_dump_are_compared(gpuvet, dump):
    head, gpu, tail = re.split(r"(<gpu id.*</gpu>)", dump, flags=re.S)
    gpus = [changed(gpu, uuid=f"GPU-{n}", vbios_version=f"96.{n // 2}") for n in range(3)]
    assert gpuvet.report("report", "-", input=head + "".join(gpus) + tail).finding("sibling.vbios")["gpus"] == ["GPU-2"]


def test_a_dump_as_windows_or_a_pasted_terminal_saves_it(gpuvet, dump, tmp_path):
    clean = gpuvet.report("report", "-", input=dump)
    for content in (dump.replace("\n", "\r\n").encode("utf-16"), f"\ufeff$ nvidia-smi -q -x\n{dump}$ ".encode()):
        (tmp_path / "dump").write_bytes(content)
        saved = gpuvet.report("report", tmp_path / "dump")
        for report in (clean, saved):
            report["node"]["gpus"][0].pop("sources", None)
        assert (saved["verdict"], saved["node"]) == (clean["verdict"], clean["node"])


def test_a_cut_file_is_incomplete_and_a_foreign_one_is_refused(gpuvet, dump):
    nested = "<nvidia_smi_log>" + "<a>" * 500_000
    damaged = ["====NVSMI LOG====", nested, "<nvidia_smi_log><gpu/></nvidia_smi_log>", changed(dump, gpu_temp="warm")]
    for text in [dump[:length] for length in range(200, len(dump) - 5, 700)] + damaged:
        assert gpuvet.report("report", "-", input=text, status=3).codes() == ["dump.thin"], text[-60:]
    assert gpuvet("report", "-", input="<html></html>").returncode == 2


def test_a_dump_names_the_boards_design(gpuvet, dump):
    report = gpuvet.report("report", "-", input=changed(dump, pci_sub_system_id="403B1458"))
    assert report["node"]["gpus"][0]["board"]["subsystem_id"] == "1458:403b"
