"""Steps that run at the same time, on simulated GPUs. They prove order, coverage and blame, never speed."""

import json
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

import pytest
from machine import gpu_uuid
from whole_machines import H100, WholeMachine
from wiring import WiredServer

MEMORY_AND_LINK = "memory.bandwidth,memory.integrity,link.host"


class Span(NamedTuple):
    process: str
    name: str
    begin: int
    end: float

    def overlaps(self, other):
        return self.begin < other.end and other.begin < self.end


def read_spans(path):
    """A span that never ended lasts for ever."""
    events = json.loads(path.read_text())
    names = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    spans, begun = [], defaultdict(list)
    for event in events:
        if event["ph"] == "B":
            begun[event["tid"]].append(Span(names[event["pid"]], event["name"], event["ts"], float("inf")))
        elif event["ph"] == "E":
            spans.append(begun[event["tid"]].pop()._replace(end=event["ts"]))
    return spans + [span for stack in begun.values() for span in stack]


def traced(machine, *flags, **arguments):
    """The findings, and a function that gives the spans of one name."""
    path = machine.file.with_name("trace.json")
    found = machine.vet("--trace", path, *flags, **arguments)
    spans = read_spans(path)
    return found, lambda name: [span for span in spans if span.name == name]


@pytest.fixture
def pair(tmp_path, gpuvet):
    return WholeMachine(tmp_path, gpuvet, H100, 2, 350)


@pytest.fixture
def single(tmp_path, gpuvet):
    return WholeMachine(tmp_path, gpuvet, H100, 1, 350)


def words_checked(report, check, name):
    return next(m["verification"]["checked"] for m in report.result(check)["metrics"] if m["name"] == name)


def test_the_trace_has_every_check_in_the_supervisor_and_in_each_worker(pair):
    _, spans = traced(pair, only=None, status=0)
    assert {span.process for span in spans("compute.tensor")} == {"gpuvet", "GPU 0", "GPU 1"}
    assert {span.process for span in spans("collective")} == {"gpuvet", "rank 0", "rank 1"}
    timed = spans("compute.tensor")
    rounds = [r for r in spans("timed rounds") if any(r.process == t.process and r.overlaps(t) for t in timed)]
    set_ups = [*spans("pinning host memory"), *spans("choosing a GEMM kernel")]
    assert rounds and set_ups
    assert not [(r, s) for r in rounds for s in set_ups if r.process == s.process and r.overlaps(s)]


@pytest.mark.parametrize("flag", ["--expect", "--to", "--history"])
def test_the_trace_does_not_replace_another_file_of_the_run(lone, tmp_path, flag):
    file = tmp_path / "order.toml"
    file.write_text("format = 1\n")
    assert lone.gpuvet("run", flag, file, "--trace", file, *lone.flags()).returncode == 2
    assert file.read_text() == "format = 1\n"


@pytest.mark.parametrize("name", ["no/such/folder.json", "/dev/stdout"])
def test_a_trace_that_cannot_be_written_is_refused_before_the_run(lone, name):
    done = lone.gpuvet("run", "--trace", name, *lone.flags())
    assert (done.returncode, done.stdout) == (2, "") and name in done.stderr


def test_memory_that_is_lent_or_handed_on_is_tested_too(single):
    assert single.vet(only="memory.integrity", status=0) == []
    alone = words_checked(single.report, "memory.integrity", "errors")
    _, spans = traced(single, only=MEMORY_AND_LINK, status=0)
    assert len(spans("link.host, early")) == 1 and single.report.value("link.host", "to_host") > 0
    # Four passes of 8-byte words, and memory is claimed in steps of 16 MiB.
    assert words_checked(single.report, "memory.integrity", "errors") == pytest.approx(alone, abs=2**24 // 2)


def test_an_early_measurement_that_is_low_is_repeated_alone(single):
    single.scenario["host_gb_per_s"] = 10
    assert single.vet(only=MEMORY_AND_LINK, status=1) == [("fail", "link.slow", [0])]
    assert single.report.result("link.host")["attempts"] == 2


@pytest.mark.parametrize(("sockets", "early"), [(2, {"GPU 0", "GPU 4"}), (None, {"GPU 0"})])
def test_only_gpus_on_different_sockets_copy_at_the_same_time(tmp_path, gpuvet, sockets, early):
    server = WiredServer(tmp_path, gpuvet, "nvswitch")
    if sockets is None:
        server.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu hypervisor\n")
    _, spans = traced(server, only="memory.integrity,link.host", status=0)
    assert {span.process for span in spans("link.host, early")} == early
    assert len({span.process for span in spans("timed rounds")}) == 8
    for one, other in combinations(spans("timed rounds"), 2):
        same_socket = sockets is None or int(one.process[-1]) // 4 == int(other.process[-1]) // 4
        assert not (same_socket and one.overlaps(other))


@pytest.mark.parametrize(("during", "check"), [("host copy", "link.host"), ("memory test", "memory.integrity")])
def test_a_hang_during_the_overlap_names_its_own_check(pair, during, check):
    pair.plant("stuck stream", 0, during)
    assert pair.vet(only="memory.integrity,link.host", status=1) == [("fail", "run.hang", [0])]
    assert [incident["stage"] for incident in pair.report["incidents"]] == [check]
    assert {r["status"] for r in pair.report["results"] if r["gpus"] == [gpu_uuid(1)]} == {"pass"}


def test_copies_that_crash_during_the_overlap_are_run_again_alone(pair):
    pair.plant("crash", 0, "host copy")
    found = pair.vet(only="memory.integrity,link.host", status=1)
    assert found and all(finding == ("fail", "run.crash", [0]) for finding in found)
    first, second = (incident["stage"] for incident in pair.report["incidents"])
    assert "link.host" in first and second == "link.host"


def test_a_gpu_in_use_gets_no_context_from_any_worker(tmp_path, gpuvet):
    server = WholeMachine(tmp_path, gpuvet, H100, 3, 350)
    server.gpus[0]["Compute"] = [[4242, 2**30]]
    found, spans = traced(server, only=MEMORY_AND_LINK + ",link.peer,collective", status=3)
    assert found == [("warn", "gpu.in_use", [0])]
    contexts = sorted(span.process for span in spans("creating a CUDA context"))
    assert contexts == ["GPU 1", "GPU 2", "pairs", "pairs", "rank 0", "rank 1"]
    assert [span.process for span in spans("link.host, early")] == ["GPU 1"]


def test_the_groups_workers_start_cuda_early_and_open_no_context_until_the_others_have_ended(pair):
    _, spans = traced(pair, only="memory.bandwidth,memory.integrity,compute.tensor,link.peer,collective", status=0)
    starts = [span for span in spans("start_cuda") if span.process != "gpuvet"]
    assert sorted(span.process for span in starts) == ["pairs", "rank 0", "rank 1"]
    assert min(span.begin for span in starts) > max(span.end for span in spans("memory.bandwidth"))
    assert min(span.begin for span in starts) < min(span.end for span in spans("compute.tensor"))
    contexts = [span for span in spans("creating a CUDA context") if not span.process.startswith("GPU")]
    assert min(span.begin for span in contexts) > max(span.end for span in spans("compute.tensor"))


def test_a_gpu_that_hangs_after_the_groups_start_is_left_out_of_it(tmp_path, gpuvet):
    server = WholeMachine(tmp_path, gpuvet, H100, 3, 350)
    server.plant("stuck stream", 0, "memory test")
    found = server.vet(only="memory.bandwidth,memory.integrity,link.peer,collective", status=1)
    assert found == [("fail", "run.hang", [0])]
    for check in ("link.peer", "collective"):
        result = server.report.result(check)
        assert (result["status"], result["gpus"]) == ("pass", [gpu_uuid(1), gpu_uuid(2)])


def test_nccl_is_set_up_before_the_pairs_and_measures_after_them(pair):
    pair.scenario["nccl_start_seconds"] = 0.5
    _, spans = traced(pair, only="link.peer,collective", status=0)
    (pairs,) = (span for span in spans("link.peer") if span.process == "pairs")
    assert max(span.end for span in spans("setting NCCL up")) < pairs.begin
    assert min(span.begin for span in spans("all_reduce of 1 GiB")) > pairs.end


def test_a_crash_in_the_early_set_up_is_the_collectives(pair):
    pair.plant("crash", 1, "nccl set-up", step=1)
    assert pair.vet(only="link.peer,collective", status=1) == [("fail", "run.crash", [1])]
    assert [result["status"] for result in pair.report["results"]] == ["pass", "error"]
    assert [incident["stage"] for incident in pair.report["incidents"]] == ["collective"]


@pytest.mark.parametrize(
    ("wiring", "variables", "flags", "network"),
    [
        ("nvswitch", {"NCCL_NET": "IB"}, [], "Socket"),
        ("nvswitch", {"NCCL_P2P_DISABLE": "1"}, [], "IB"),
        ("nvswitch", {}, ["--level", "standard", "--sizes", "1M"], "IB"),
        ("pcie", {}, [], "IB"),
    ],
)
def test_nccl_leaves_the_nics_closed_only_where_it_cannot_need_them(
    tmp_path, gpuvet, wiring, variables, flags, network
):
    server = WiredServer(tmp_path, gpuvet, wiring, 2)
    gpuvet.env |= {"NCCL_DEBUG": "INFO", **variables}
    assert f"Using network {network}" in gpuvet("run", "--only", "collective", *flags, *server.flags()).stderr


def test_the_long_patterns_cover_as_much_in_the_burn_and_catch_a_fault_there(single):
    flags = ("--level", "standard", "--plant", "wrong")
    single.vet(*flags, only="memory.integrity", status=1)
    assert single.report.value("memory.integrity", "errors") == 4
    alone = words_checked(single.report, "memory.integrity", "errors")
    single.vet(*flags, only="memory.integrity,burn", status=1)
    report = single.report
    assert (report.value("memory.integrity", "errors"), report.value("burn", "memory_errors")) == (1, 3)
    shared = words_checked(report, "memory.integrity", "errors") + words_checked(report, "burn", "memory_errors")
    assert shared == pytest.approx(alone, rel=0.001)
