"""The rules of `gpuvet watch`, on synthetic recordings and on recordings of real jobs."""

import json
from pathlib import Path

import pytest
from machine import gpu_uuid
from watches import COPY, DECODING, GEMM, IDLE, SPIN, TRAINING, Watch, answer, load, mix

OTHERS = [0, 1, 2, 3, 4, 6, 7]
STARVED = mix(0.2, TRAINING, IDLE)
REMOTE_RANK = {"rank": 3, "host": "10.0.0.6", "pid": 4005, "observation": "is behind"}


def straggler(watch, **state):
    """GPU 5 computes all the time, and the others wait for it a third of the time."""
    return watch.run(mix(2 / 3, GEMM, SPIN)).run(GEMM | state, [5])


def every_fifth_second(watch, work, **host):
    for start in range(2, 30, 5):
        watch.run(work, start=start, end=start + 2).host(start=start, end=start + 2, **host)
    return watch


HEALTHY = {
    "GEMM at the power cap": lambda w: w,
    "GEMM without GPM": lambda w: w.without_gpm(),
    "chips that differ a little": lambda w: w.run({"clock_mhz": 1400, "temperature_c": 73}, [5]),
    "a heavier pipeline stage": straggler,
    "a heavier stage, which alone meets its cap": lambda w: w.run(
        mix(0.6, GEMM | {"clock_mhz": 1980, "throttling": {}}, SPIN), OTHERS
    ),
    "stages with other kernels": lambda w: w.run(COPY, OTHERS),
    "a pause that ends": lambda w: w.run(IDLE, start=5, end=25),
    "rank 0 takes a checkpoint": lambda w: w.run(SPIN, start=5, end=20).run(IDLE, [0], start=5, end=20),
    "a checkpoint that has not ended": lambda w: w.run(SPIN, start=15)
    .run(IDLE, [0], start=15)
    .host([0], start=15, written_mib_per_s=900),
    "frequent checkpoints": lambda w: every_fifth_second(w, IDLE, written_mib_per_s=900),
    "checkpoints in every sample": lambda w: w.run(mix(0.7, GEMM, IDLE)).host(written_mib_per_s=300),
    "token-by-token inference": lambda w: w.run(DECODING).host(cpus=1),
    "inference without GPM": lambda w: w.run(DECODING).host(cpus=1).without_gpm(),
    "unrelated jobs": lambda w: w.unrelated().run(COPY, [1]).run(IDLE, [2]).run(DECODING, [3]),
    "a notebook that only holds memory": lambda w: w.neighbour(5, 0),
    "a quota that costs nothing": lambda w: w.host(quota_exhausted=0.9),
    "a lowered limit that is not reached": lambda w: w.run(TRAINING).gpu(5, "power", limit_w=650),
    "a clock that is read after the work has ended": lambda w: w.run(
        GEMM | {"clock_mhz": 345, "throttling": {"idle": 1}}, [5], end=9
    ),
    "an idle link": lambda w: w.unrelated().run(IDLE | {"pcie_generation": 1}, [5]),
    "RAS counts that differ and grow": lambda w: w.ras(40, lambda second: [REMOTE_RANK]),
    "another process's Xid": lambda w: w.xid(5, 43, at=10),
    "a profiler that stops a rank for a moment": lambda w: w.host([5], start=29, stopped=1),
}

# The answer, and the code of the first finding.
TROUBLE = {
    "hot": (lambda w: straggler(w, clock_mhz=990, temperature_c=82), "slow hardware 13 watch.slow_gpu"),
    "hot, with a smaller loss": (
        lambda w: straggler(w, clock_mhz=1290, temperature_c=81),
        "slow hardware 13 watch.slow_gpu",
    ),
    "hot, beside peers at full clocks": (
        lambda w: w.run(mix(0.65, GEMM | {"clock_mhz": 1965, "throttling": {}}, SPIN)).run(
            GEMM | {"clock_mhz": 1290, "temperature_c": 81}, [5]
        ),
        "slow hardware 13 watch.slow_gpu",
    ),
    "slow for no visible reason": (lambda w: straggler(w, clock_mhz=990), "slow unknown 13 watch.slow_gpu"),
    "thermal throttling": (
        lambda w: straggler(w, clock_mhz=990, throttling={"sw_thermal": 1}),
        "slow hardware 13 clock.thermal",
    ),
    "thermal throttling without GPM": (
        lambda w: straggler(w, clock_mhz=990, throttling={"sw_thermal": 1}).without_gpm(),
        "slow hardware 13 clock.thermal",
    ),
    "a hot room": (
        lambda w: w.run(load(99, 96, 93, 16, 470, 1100, 87, sw_thermal=1)),
        "slow hardware 8,9,10,11,12,13,14,15 clock.thermal",
    ),
    "the power brake": (
        lambda w: straggler(w, clock_mhz=495, throttling={"hw_power_brake": 1}),
        "slow hardware 13 clock.power_brake",
    ),
    "a lowered power limit": (
        lambda w: straggler(w, clock_mhz=1100, power_w=399).gpu(5, "power", limit_w=400),
        "slow configuration 13 power.limit",
    ),
    "locked clocks": (
        lambda w: straggler(w, clock_mhz=1000, throttling={"application_clocks": 1}),
        "slow configuration 13 clock.locked",
    ),
    "a slow link": (lambda w: w.run({"pcie_generation": 1}, [5]), "slow hardware 13 link.generation"),
    "corrected ECC errors": (
        lambda w: w.gpu(5, "after_load", ecc={"volatile_corrected": 5000}),
        "slow hardware 13 ecc.corrected",
    ),
    "a second job": (lambda w: straggler(w).neighbour(5, 35), "slow resources 13 watch.shared_gpu"),
    "a CPU quota": (lambda w: w.run(STARVED).host(quota_exhausted=1), "slow resources - watch.cpu"),
    "too few CPUs": (lambda w: w.run(STARVED).host(main_queued=0.7), "slow resources - watch.cpu"),
    "a saturated loader": (
        lambda w: w.run(STARVED).host(children=4, child_cpus=3.9),
        "slow resources - watch.data_loader",
    ),
    "a slow disk": (lambda w: w.run(STARVED).host(io_pressure=0.6), "slow resources - watch.storage"),
    "a slow network file system": (
        lambda w: w.run(STARVED).host(children=4, children_blocked=3),
        "slow resources - watch.storage",
    ),
    "too little memory": (
        lambda w: w.run(STARVED).host(memory_pressure=0.5, io_pressure=0.5),
        "slow resources - watch.memory",
    ),
    "long gaps with no writes": (lambda w: every_fifth_second(w, IDLE), "slow resources - watch.starved"),
    "inference under a quota": (lambda w: w.run(DECODING).host(quota_exhausted=1), "slow resources - watch.cpu"),
    "one rank's loader": (
        lambda w: w.run(mix(0.6, GEMM, SPIN)).run(mix(0.6, GEMM, IDLE), [5]).host([5], children=2, child_cpus=2),
        "slow resources 13 watch.data_loader",
    ),
    "a straggler on another node": (
        lambda w: w.run(mix(0.6, GEMM, SPIN)).ras(5, lambda second: [REMOTE_RANK]),
        "slow unknown 3 watch.late_rank",
    ),
    "all wait, and another rank is last each time": (
        lambda w: w.run(mix(0.6, GEMM, SPIN)).ras(5, lambda second: [REMOTE_RANK | {"rank": second % 8}]),
        "slow unknown - watch.waiting",
    ),
    "a stuck rank": (lambda w: w.run(SPIN).run(IDLE, [5]).host([5], cpus=1), "hung program 13 watch.stall"),
    "a stuck rank without GPM": (lambda w: w.run(SPIN).run(IDLE, [5]).without_gpm(), "hung unknown 13 watch.stall"),
    "a hang that begins in the watch": (
        lambda w: w.run(SPIN, start=18).run(IDLE, [5], start=18),
        "hung unknown 13 watch.stall",
    ),
    "a blocked rank": (lambda w: w.run(SPIN).run(IDLE, [5]).host([5], blocked=1), "hung resources 13 watch.stall"),
    "a stopped rank": (lambda w: w.run(SPIN).run(IDLE, [5]).host([5], stopped=1), "hung program 13 watch.stopped"),
    "a rank on another node": (
        lambda w: w.run(SPIN).ras(0, lambda second: [REMOTE_RANK]),
        "hung unknown 3 watch.stall",
    ),
    "equal counts that stand still": (lambda w: w.run(SPIN).ras(0), "hung unknown - watch.stall"),
    "counts that grow are no hang": (lambda w: w.run(SPIN).run(IDLE, [5]).ras(1), "slow unknown 13 watch.late_rank"),
    "a checkpoint for the whole watch": (
        lambda w: w.run(SPIN).run(IDLE, [5]).host([5], written_mib_per_s=900),
        "slow resources 13 watch.stall",
    ),
    "a rank that ends": (lambda w: w.run(SPIN, start=25).end([5], at=25), "failed unknown 13 watch.failed"),
    "Xid 43": (lambda w: w.run(SPIN, start=25).end([5], at=25).xid(5, 43, at=25), "failed program 13 watch.failed"),
    "Xid 48": (lambda w: w.run(SPIN, start=25).end([5], at=25).xid(5, 48, at=25), "failed hardware 13 log.xid_memory"),
    "no work at all": (lambda w: w.run(IDLE), "unknown unknown - watch.no_job"),
    "work that stops": (lambda w: w.run(IDLE, start=12), "unknown unknown - watch.no_job"),
    "a job that ends": (lambda w: w.end(range(8), at=20), "unknown unknown - watch.no_job"),
}
VERDICTS = {"slow": ("warn", "fail"), "hung": ("fail",), "failed": ("fail",), "unknown": ("incomplete",)}


def assert_answer(report, wanted):
    state, cause, ranks, code = wanted.split()
    assert answer(report) == (state, cause, [int(rank) for rank in ranks.split(",") if rank != "-"])
    assert report.codes() == [code] and report["verdict"] in VERDICTS[state]
    assert cause == "hardware" or report["remedy"] not in ("service", "replace")
    assert cause not in ("program", "resources") or not report["findings"][0]["gpus"]


@pytest.mark.parametrize("job", HEALTHY)
def test_a_healthy_job_passes(server, job):
    report = HEALTHY[job](Watch(server, GEMM)).judge()
    assert (answer(report), report["verdict"]) == (("healthy", "none", []), "pass")


@pytest.mark.parametrize("job", TROUBLE)
def test_trouble_is_named(server, job):
    change, wanted = TROUBLE[job]
    assert_answer(change(Watch(server, GEMM)).judge(), wanted)


def test_the_shares_of_a_straggler_and_its_peers(server):
    report = straggler(Watch(server, GEMM), clock_mhz=990, temperature_c=82).judge()
    metrics = [{metric["name"]: metric["value"] for metric in result["metrics"]} for result in report["results"]]
    shares = [[gpu[name] for name in ("computing", "waiting", "idle", "throttled")] for gpu in metrics]
    assert shares[0] == pytest.approx([66, 33, 1, 0], abs=1) and shares[5] == pytest.approx([99, 0, 1, 33], abs=1)
    assert report["findings"][0]["gpus"] == [gpu_uuid(5)] and report["job"]["hosts"] == ["node-7"]


def test_a_late_rank_on_another_host_is_not_taken_for_the_local_process_with_its_pid(server):
    report = Watch(server, SPIN).ras(0, lambda second: [REMOTE_RANK]).judge()
    assert (report["job"]["ranks"], report["job"]["hosts"]) == ([3], ["10.0.0.6"])


def test_a_hot_gpu_is_not_sent_to_service_for_a_hang_of_the_program(server):
    watch = straggler(Watch(server, GEMM), clock_mhz=990, temperature_c=99).run(SPIN, start=15).run(IDLE, [2], start=15)
    report = watch.host([2], cpus=1).judge()
    assert answer(report) == ("hung", "program", [10]) and report.finding("watch.slow_gpu")["remedy"] == "retest"


@pytest.mark.parametrize(("before", "state"), [(44, "healthy"), (60, "slow")])
def test_a_baseline_compares_the_rate_of_collectives(server, before, state):
    watch = Watch(server, GEMM).ras(42)
    summary = {"model": "NVIDIA H100 80GB HBM3", "gpus": 8, "computing": 99, "collectives_per_s": before}
    watch.report["watch"]["baseline"] = summary
    job = watch.judge()["job"]
    assert job["state"] == state and (state == "healthy" or "30% slower" in job["summary"])


def test_a_hang_is_still_named_after_a_watchdog_has_ended_the_command(server):
    watch = Watch(server, SPIN).run(IDLE, [5]).host([5], cpus=1).end(OTHERS, at=25).end([5], at=28)
    watch.report["watch"]["command"] = {"exit_status": 1}
    assert_answer(watch.judge(), "hung program 13 watch.stall")


RECORDED = {
    "transformer": None,
    "checkpoints": None,
    "inference": None,
    "slow-loader": "slow resources - watch.data_loader",
    "cpu-quota": "slow resources - watch.cpu",
    "second-process": "slow resources - watch.shared_gpu",
    "slow-rank": "slow program 2 watch.late_rank",
    "stuck-rank": "hung program 2 watch.stall",
    "only-collectives": "slow unknown - watch.waiting",
}


@pytest.mark.parametrize("job", RECORDED)
def test_a_recorded_job_is_judged_as_it_was_planted(lone, job):
    watch = Watch(lone, IDLE, gpus=1)
    recording = json.loads((Path(__file__).parents[1] / "watches" / f"{job}.json").read_text())
    watch.report["watch"] = recording | {"gpus": [gpu_uuid(0)]}
    report = watch.judge()
    if RECORDED[job]:
        assert_answer(report, RECORDED[job])
    else:
        assert (answer(report), report["verdict"]) == (("healthy", "none", []), "pass")
