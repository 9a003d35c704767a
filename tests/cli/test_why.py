import gzip
import json
import os
import pickle
import re
import shlex
from datetime import datetime

import pytest
from job_logs import FAULT, LOST_PEER, WAIT, SlurmLog, dump, entry, gpu_of

ILLEGAL = "an illegal memory access was encountered"
LAUNCH = "unspecified launch failure"


@pytest.fixture
def why(gpuvet, tmp_path_factory):
    """Judges a log and more files, given by name."""

    def run(log=None, files=None, *flags):
        folder = tmp_path_factory.mktemp("job")
        for name, content in ({"job.out": log} if log else {}).items() | (files or {}).items():
            (folder / name).parent.mkdir(exist_ok=True, parents=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else str(content).encode())
        return gpuvet.report("why", folder, *flags)

    return run


def answer(report):
    job = report["job"]
    return job["state"], job["cause"], job["ranks"], job["hosts"]


def blamed(report):
    return [name for finding in report["findings"] for name in finding["gpus"] + finding["parts"]]


def lost_gpu(**layout):
    return SlurmLog(**layout).train().cuda_error(6, LAUNCH).others_wait(6)


@pytest.mark.parametrize(
    ("name", "files", "expected"),
    [
        ("healthy", "*", ("healthy", "none", [])),
        ("exception-rank-1", "*", ("failed", "program", [1])),
        ("segfault-rank-1", "*", ("failed", "program", [1])),
        ("early-exit-rank-0", "job.log", ("failed", "program", [0])),
        ("early-exit-rank-0", "nccl_*", ("hung", "unknown", [0])),
        ("stuck-rank-1", "job.log", ("hung", "program", [1])),
        ("stuck-rank-1", "nccl_*", ("hung", "program", [1])),
        ("stuck-rank-1", "ras.*", ("unknown", "unknown", [])),
        ("wrong-size-rank-2", "job.log", ("hung", "program", [2])),
        ("wrong-size-rank-2", "nccl_*", ("hung", "program", [2])),
        ("extra-broadcast-rank-1", "*", ("failed", "program", [1])),
    ],
)
def test_a_recorded_job_has_its_planted_fault(gpuvet, name, files, expected):
    report = gpuvet.report("why", *(gpuvet.root / "tests/jobs" / name).glob(files))
    assert (answer(report)[:3], blamed(report)) == (expected, [])


@pytest.mark.parametrize(("name", "ranks"), [("nvrx_gpu_error_1st", [12, 14]), ("nvrx_lock_gil_1st", [9, 14])])
def test_public_dumps_have_their_planted_ranks(gpuvet, captures, name, ranks):
    assert gpuvet.report("why", captures / name, status=1)["job"]["ranks"] == ranks


def test_an_xid_is_joined_by_host_gpu_and_time(why):
    log = lost_gpu()
    report = why(log, {"dmesg/node2.txt": log.xid(FAULT - 1, 6, 79), "dmesg/node1.txt": log.xid(-9000, 2, 48)})
    assert (answer(report), blamed(report)) == (("failed", "hardware", [6], ["node2"]), [gpu_of(6)])
    finding = report.finding("job.gpu_fault")
    assert finding["command"] == "scontrol update nodename=node2 state=drain reason='Xid 79'"
    assert [os.path.basename(source["file"]) for source in finding["sources"]] == ["node2.txt", "job.out", "job.out"]
    assert report["job"]["timeline"][-1]["who"] == "11 ranks"
    assert "node1 had Xid 48" in report.finding("job.other_fault")["message"]


@pytest.mark.parametrize(
    ("host", "at", "rank"),
    [("node2", FAULT - 2000, 6), ("node2", FAULT + WAIT + 3, 6), ("node9", FAULT - 1, 6)],
    ids=["long before", "at teardown", "on a host of another job"],
)
def test_a_fault_elsewhere_or_at_another_time_is_not_the_cause(why, host, at, rank):
    log = lost_gpu()
    report = why(log, {f"{host}.txt": log.xid(at, rank, 48), "node3.txt": log.kernel(0, "usb 1-1: new device")})
    assert (answer(report), report["remedy"]) == (("failed", "unknown", [6], ["node2"]), "retest")
    assert report.finding("job.undecided")["command"] == f"ssh node2 gpuvet --level standard --gpus {gpu_of(6)}"


def test_the_process_id_links_logs_of_different_time_zones(why):
    log = lost_gpu()
    assert answer(why(log, {"node2.txt": log.xid(FAULT - 8 * 3600, 6, 95, pid=706)}))[1] == "hardware"
    untimed = f"[ 8123.000001] NVRM: Xid (PCI:{gpu_of(6)[:-2]}): 48, pid=PID, name=python, DBE\n"
    assert answer(why(log, {"node2.txt": untimed.replace("PID", "706")}))[1] == "hardware"
    assert answer(why(log, {"node2.txt": untimed.replace("PID", "12")}))[1] == "unknown"


def test_a_fault_names_the_rank_of_a_hang_in_which_all_wait(why):
    log = SlurmLog().train().others_wait()
    assert answer(why(log)) == ("hung", "unknown", [], [])
    assert answer(why(log, {"node3.txt": log.xid(FAULT + 2, 9, 119)})) == ("hung", "hardware", [9], ["node3"])


def test_an_exception_is_not_blamed_on_another_gpus_fault(why):
    log = SlurmLog().train().raises(2, "KeyError: 'labels'").exits(2).others_wait(2)
    report = why(log, {"node3.txt": log.xid(FAULT, 9, 48)})
    assert (answer(report), blamed(report)) == (("failed", "program", [2], ["node1"]), [])


def test_a_programs_own_xid_clears_the_gpu(why):
    log = SlurmLog().train().cuda_error(6, ILLEGAL).others_wait(6)
    report = why(log, {"node2.txt": log.xid(FAULT, 6, 31, pid=706)})
    assert (answer(report)[1], blamed(report)) == ("program", [])


def test_nvidia_smi_of_the_suspected_gpu_decides(why, gpuvet):
    query = (gpuvet.root / "tests/evidence/query.txt").read_text()
    address = re.search(r"(?m)^GPU 0000(0000:\w\w):00\.0", query)[1]
    query = re.sub(r"(Remapping Failure Occurred +: )No", r"\1Yes", query, count=1)
    for rank, cause in (6, "hardware"), (7, "unknown"):
        files = {"node2/nvidia-smi.txt": query.replace(address, gpu_of(rank)[:7].upper())}
        assert answer(why(lost_gpu(), files))[1] == cause


def test_errors_that_the_job_survived_are_not_its_cause(why):
    log = SlurmLog().train(last=500)
    log.raises(3, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 9 GiB.", caught=True)
    log.raises(0, "requests.exceptions.ConnectionError: no route", caught=True)
    log.nccl(500, 5, "NCCL WARN NET/IB : mlx5_1:1 Got async event : port error")
    log.train(first=510)
    assert answer(why(str(log))) == ("unknown", "unknown", [], [])
    log.others_wait(9)
    assert answer(why(log)) == ("hung", "unknown", [9], ["node3"])
    untimed = re.sub(r"\[?2026-\S+ \S+ ", "", str(log))
    assert answer(why(untimed)) == ("hung", "unknown", [9], ["node3"])


def test_an_exception_that_python_ignores_at_exit_fails_no_job(why):
    log = SlurmLog().train().say(1, "Exception ignored in: <function Pool.__del__ at 0x7f>")
    log.raises(1, "AttributeError: 'NoneType' object has no attribute 'close'", caught=True)
    assert answer(why(log))[0] == "unknown"


def test_the_launchers_own_kills_are_no_cause(why):
    log = SlurmLog().train().exits(7, "Segmentation fault (core dumped)").cancelled(FAULT + 1).exits(0, "Killed")
    assert answer(why(log)) == ("failed", "program", [7], ["node2"])
    assert answer(why(SlurmLog().train().cancelled(FAULT).exits(3, "Killed"))) == ("failed", "unknown", [], [])


def test_slurms_oom_message_names_the_killed_task_and_not_its_label(why):
    log = SlurmLog().train().raises(0, f"torch.distributed.DistBackendError: {LOST_PEER}")
    log.say(4, "slurmstepd: error: Detected 1 oom_kill event in StepId=90.0.").exits(6, "Out Of Memory")
    assert answer(why(log)) == ("failed", "resources", [6], ["node2"])


def test_a_hang_before_the_time_limit_is_a_hang(why):
    log = SlurmLog().train().others_wait(5).cancelled(FAULT + 2 * WAIT, " DUE TO TIME LIMIT")
    assert answer(why(log)) == ("hung", "unknown", [5], ["node2"])


def test_many_silent_ranks_are_named_only_as_one_host(why):
    assert answer(why(SlurmLog().train().others_wait(1, 5, 6, 11)))[2] == []
    assert answer(why(SlurmLog().train().others_wait(4, 5, 6, 7)))[2:] == ([4, 5, 6, 7], ["node2"])


def test_a_first_collective_that_never_ends_is_configuration(why):
    assert answer(why(SlurmLog().others_wait(sequence=1, at=WAIT + 9)))[:2] == ("hung", "configuration")


def test_the_log_alone_shows_who_called_what(why):
    log = SlurmLog().train().times_out(4, operation="BROADCAST").others_wait(4)
    assert why(log)["job"]["summary"].startswith("Rank 4 on node2 called BROADCAST of 64 elements as collective 812")


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            "(Worker_TP2 pid=61) ERROR 03-09 22:10:01 [multiproc_executor.py:5] ValueError: bad shape\n"
            "(EngineCore_DP0 pid=9) ERROR 03-09 22:10:02 [core.py:7] RuntimeError: Worker failed with error 'x'",
            ("program", [2], []),
        ),
        (
            "[pod/worker-1/main] 2026-03-09T22:10:01.5Z [rank9]: OSError: [Errno 122] Disk quota exceeded",
            ("resources", [9], ["worker-1"]),
        ),
        (
            "prterun noticed that process rank 3 with PID 77 on node node4 exited on\nsignal 11 (Segmentation fault).",
            ("program", [3], ["node4"]),
        ),
        (
            "-- Process 1 terminated with the following error:\nTraceback (most recent call last):\nIndexError: 9",
            ("program", [1], []),
        ),
        (
            f" 41%|###  | 41/99 [00:10<00:14, 4.1it/s][rank0]: RuntimeError: {LOST_PEER}[rank3]: KeyError: 'x'",
            ("program", [3], []),
        ),
        (
            "[rank0]:[rank8]: \x1b[1;35mZeroDivisionError\x1b[0m: division by zero",
            ("program", [8], []),
        ),
    ],
    ids=["vllm", "kubectl", "wrapped by Open MPI", "spawn", "interleaved", "tee and colours"],
)
def test_prefixes_name_the_rank(gpuvet, log, expected):
    assert answer(gpuvet.report("why", "-", input=log, status=1))[1:] == expected


def test_one_file_for_each_rank_is_one_job(why):
    lines = lost_gpu().lines
    files = {f"rank_{rank}.log": "\n".join(x[4:] for x in lines if x.startswith(f"{rank:2}: ")) for rank in range(12)}
    report = why(None, files)
    assert (answer(report), report.codes("info")) == (("failed", "unknown", [6], ["node2"]), [])


@pytest.mark.parametrize(
    "convert", [gzip.compress, lambda log: log.replace(b"\n", b"\r\n"), lambda log: log.decode().encode("utf-16")]
)
def test_a_log_may_be_saved_in_other_ways(why, convert):
    assert answer(why(convert(str(lost_gpu()).encode()))) == ("failed", "unknown", [6], ["node2"])


def failed_jobs(*runs):
    """Each run is a shift of the ranks, and the rank that fails."""
    logs = (
        SlurmLog(start=datetime(2026, 3, 9 + day), shift=shift).train().cuda_error(rank, ILLEGAL)
        for day, (shift, rank) in enumerate(runs)
    )
    return {f"run{number}.out": log for number, log in enumerate(logs)}


def test_several_jobs_show_whether_a_failure_follows_one_gpu(why):
    follows = why(None, failed_jobs((0, 6), (1, 2), (2, 10)))
    assert (answer(follows), blamed(follows)) == (("failed", "hardware", [10], ["node2"]), [gpu_of(6)])
    same_rank = why(None, failed_jobs((0, 6), (0, 6)))
    assert (answer(same_rank)[1], "follows one GPU" in same_rank["job"]["summary"]) == ("unknown", True)
    moves = why(None, failed_jobs((0, 6), (0, 1), (0, 11)))
    assert (answer(moves)[1], blamed(moves)) == ("program", [])


def dumps(entries_of, size=4):
    groups = {"0": range(size)}
    return {f"trace_{rank}": dump(entries_of(rank), groups, protocol=2 + rank % 4) for rank in range(size)}


def test_dumps_tell_the_cpu_from_the_gpu(why):
    on_cpu = why(None, dumps(lambda rank: [entry("0", 1)] + [entry("0", 2, done=False)] * (rank != 2)))
    assert (answer(on_cpu)[1:3], "CPU" in on_cpu["job"]["summary"]) == (("program", [2]), True)
    on_gpu = why(None, dumps(lambda rank: [entry("0", 1, done=rank != 3), entry("0", 2, done=False)]))
    assert (answer(on_gpu)[1:3], "GPU" in on_gpu["job"]["summary"]) == (("unknown", [3]), True)


def test_uneven_all_to_all_is_no_mismatch_and_a_tie_names_nobody(why):
    uneven = why(None, dumps(lambda rank: [entry("0", 1, False, "all_to_all", elements=5 + (rank == 1))]))
    assert answer(uneven) == ("hung", "unknown", [], [])
    tie = why(None, dumps(lambda rank: [entry("0", 1, False, elements=5 + rank % 2)]))
    assert answer(tie) == ("hung", "program", [], [])


def test_a_dump_of_an_earlier_job_is_left_out(why):
    files = dumps(lambda rank: [entry("0", 9, done=False)])
    files["trace_1"] = dump([entry("0", 9, operation="broadcast", created=1_700_000_000)], {"0": range(4)})
    report = why(None, files)
    assert (answer(report)[1:3], "trace_1" in report["unchecked"][0]["reason"]) == (("unknown", [1]), True)


@pytest.mark.parametrize("size", [0, 2, 20])
def test_a_dump_that_was_cut_short_is_listed(why, size):
    report = why(lost_gpu(), {"trace_1": pickle.dumps({"entries": [], "version": "2.10"}, 2)[:size]})
    assert "trace_1" in json.dumps(report["unchecked"])


def test_a_pickle_that_calls_a_function_is_refused(gpuvet, tmp_path):
    class Folder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "trace_0").write_bytes(pickle.dumps({"entries": [Folder()]}, 2))
    done = gpuvet("why", tmp_path / "trace_0")
    assert (done.returncode, "more than plain data" in done.stderr, (tmp_path / "made").exists()) == (2, True, False)


def test_two_equal_ras_snapshots_a_minute_apart_prove_a_hang(why, gpuvet):
    first = (gpuvet.root / "tests/jobs/stuck-rank-1/ras.json").read_text()
    second = re.sub(r'("timestamp": "\S+) \d\d', r"\1 23", first)
    assert answer(why(None, {"a.json": first, "b.json": second}))[:3] == ("hung", "unknown", [1])


def test_code_pipes_and_earlier_answers_in_a_folder_are_not_read(gpuvet, tmp_path):
    (tmp_path / "job.out").write_text(str(lost_gpu()))
    (tmp_path / "train.py").write_text('if "uncorrectable ECC error encountered" in text: retry()\n')
    (tmp_path / "old.why").write_text("FAILED: hardware. Rank 1\n  rank 1  uncorrectable ECC error encountered\n")
    os.mkfifo(tmp_path / "dump0.pipe")
    assert answer(gpuvet.report("why", tmp_path))[1] == "unknown"


def test_input_past_the_limit_is_refused_unread(gpuvet, tmp_path):
    with open(tmp_path / "huge.log", "wb") as file:
        file.truncate(65 << 30)
    done = gpuvet("why", tmp_path / "huge.log")
    assert (done.returncode, "64 GiB" in done.stderr) == (2, True)


def test_a_host_name_from_a_log_stays_one_word(gpuvet):
    finding = gpuvet.report("why", "-", input="srun: error: Node failure on a;$(id)'\n").finding("job.node_fault")
    assert shlex.split(finding["command"])[2] == "nodename=a;$(id)'"


def test_a_saved_answer_opens_again_and_redacts(gpuvet, tmp_path):
    log = lost_gpu()
    (tmp_path / "job.out").write_text(str(log))
    (tmp_path / "node2.txt").write_text(log.xid(FAULT, 6, 79))
    (tmp_path / "node3.txt").write_text(log.xid(-9000, 9, 48))
    saved = gpuvet.report("why", tmp_path)
    assert gpuvet.report("report", "-", input=json.dumps(saved), status=1) == saved
    for form in "text", "json", "html", "markdown":
        shown = gpuvet("why", tmp_path, "--redact", "--format", form).stdout
        assert ("Xid 79" in shown, re.findall(r"node\d|" + tmp_path.name, shown)) == (True, [])


def test_the_history_of_the_suspected_host_is_shown(lone, gpuvet, tmp_path):
    lone.gpus[0]["RemappedRows"] = [0, 0, 0, 1]
    lone.passive("--hostname", "node2", "--history", tmp_path / "past.db", status=1)
    report = gpuvet.report("why", "-", "--history", tmp_path / "past.db", input=str(lost_gpu()))
    assert report.finding("job.other_run")["message"].startswith("node2, GPU 0: ")


SACCT = """\
#!/bin/sh
case "$*" in *StdOut*) echo 'sacct: error: Invalid field requested: "StdOut"'; exit 1;; esac
echo 'JobID|JobIDRaw|State|ExitCode|Start|End|NodeList|User|WorkDir|JobName|FailedNode'
echo '90_2|93|NODE_FAIL|1:0|2026-03-09T22:10:00|2026-03-09T23:05:00|node[1-3]|ana|{folder}|train|node3'
echo '90_2.0|93.0|CANCELLED|0:9|2026-03-09T22:10:00|2026-03-09T23:05:00|node[1-3]|||python|'
"""
SCONTROL = """\
#!/bin/sh
[ "$2" = hostnames ] && printf 'node1\\nnode2\\nnode3\\n' && exit
echo 'slurm_load_jobs error: Invalid job id specified'; exit 1
"""


def test_sacct_describes_a_job_that_the_controller_has_forgotten(gpuvet, tmp_path):
    for name, script in ("sacct", SACCT.replace("{folder}", str(tmp_path))), ("scontrol", SCONTROL):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "slurm-90_2.out").write_text(str(SlurmLog().train()))
    gpuvet.env["PATH"] = f"{tmp_path}:{gpuvet.env['PATH']}"
    report = gpuvet.report("why", "--job", "90_2", status=1)
    assert (answer(report), report["job"]["inputs"][:8]) == (("failed", "hardware", [], ["node3"]), "12 ranks")
    assert gpuvet("why", "--job=--help").returncode == 2


def test_report_fails_the_machine_for_an_ecc_error_and_points_to_why_for_the_rest(gpuvet):
    ecc = SlurmLog().train().cuda_error(6, "uncorrectable ECC error encountered")
    assert "gpu.error" in gpuvet.report("report", "-", input=str(ecc), status=1).codes()
    hang = gpuvet("report", gpuvet.root / "tests/jobs/stuck-rank-1/job.log")
    assert (hang.returncode, "gpuvet why" in " ".join(hang.stdout.split())) == (3, True)


def test_the_only_rank_that_finished_less_is_named(why):
    log = SlurmLog().train()
    for rank in range(log.size):
        done = 810 if rank == 7 else 811
        log.times_out(rank, sequence=done + 1)
        log.torch(FAULT + WAIT, rank, f"PG status: last enqueued work: 812, last completed work: {done}")
    assert answer(why(log)) == ("hung", "unknown", [7], ["node2"])


def test_the_process_id_links_a_host_that_is_known_only_by_its_address(why):
    workers = "".join(f"- (ip=192.0.2.{n}, pid=70{n}) world_rank={n}, local_rank=0, node_rank={n}\n" for n in range(3))
    log = workers + "2026-03-09 23:00:02,000 ERROR ray.train.base_trainer.TrainingFailedError: the run failed\n"
    kill = SlurmLog().kernel(FAULT, "Out of memory: Killed process 702 (ray::Worker) total-vm:9kB")
    files = {"node8.txt": kill.replace("702", "55"), "node9.txt": kill}
    assert answer(why(log, files)) == ("failed", "resources", [2], ["node9"])


def test_one_rank_that_loses_its_peer_blames_no_other(gpuvet):
    report = gpuvet.report("why", gpuvet.root / "tests/jobs/extra-broadcast-rank-1/job.log")
    assert answer(report)[:3] == ("failed", "unknown", [])
