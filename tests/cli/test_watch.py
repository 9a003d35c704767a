"""`gpuvet watch` from end to end: the test NVML, real processes and RAS servers, and wrapped commands."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from machine import GIB, gpu_uuid, wait_until
from watches import GEMM, IDLE, SPIN, TRAINING, answer, mix, start_job

RAS_SERVER = """
import socket, sys
server = socket.socket(fileno=int(sys.argv[1]))
while True:
    link, _ = server.accept()
    with link, open(sys.argv[2], "ab") as log:
        log.write(link.recv(4096))
        link.sendall(b"OK\\nOK\\n" + open(sys.argv[3], "rb").read())
"""


def watch(machine, *flags, status=None):
    return machine.gpuvet.report("watch", "--duration", "1s", *flags, *machine.flags(), status=status)


def wrapping(machine, script, *flags):
    return "watch", *flags, *machine.flags(), "--", "sh", "-c", script


@pytest.fixture
def real_rank(lone):
    """Starts a real process as the only GPU's rank. The machine's /proc shows it, and no other."""
    started = []

    def start(work, *arguments, environment, **options):
        process = subprocess.Popen([sys.executable, "-c", *map(str, arguments)], env=environment, **options)
        started.append(process)
        (lone.root / "proc" / str(process.pid)).symlink_to(f"/proc/{process.pid}")
        (lone.root / "proc/net").symlink_to("/proc/net")
        start_job(lone, work, pids=[process.pid])
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def ras_status(pid, launched):
    def rank(number, host):
        place = {"rank": number, "host": host, "pid": pid, "cuda_dev": 0, "nvml_dev": 0}
        return place | {"status": {"init_state": 0}, "collective_counts": {"AllReduce": launched[number]}}

    ranks = [rank(0, "192.0.2.1"), rank(1, "127.0.0.1"), rank(2, "192.0.2.3")]
    communicator = {"hash": "0x1", "size": 3, "ranks": ranks, "missing_ranks": []}
    return json.dumps({"nccl_version": "2.28.9", "communicators": [communicator], "ras": {}}, indent=2)


def test_a_healthy_job_has_a_result_for_each_gpu_and_no_other_variable_is_stored(server, tmp_path):
    start_job(server, GEMM)
    report = watch(server, "--out", tmp_path / "out", status=0)
    assert answer(report) == ("healthy", "none", []) and report.value("watch", "computing") == 99
    assert [result["gpus"] for result in report["results"]] == [[gpu_uuid(index)] for index in range(8)]
    assert [process["rank"] for process in report["watch"]["processes"]] == list(range(8, 16))
    assert not any("hunter2" in file.read_text() for file in (tmp_path / "out").iterdir())
    assert "Where the GPU time went" in (tmp_path / "out/report.html").read_text()
    assert server.gpuvet.report("report", tmp_path / "out") == report


def test_a_redacted_watch_is_judged_the_same_again(server):
    start_job(server, SPIN)
    start_job(server, IDLE, [5])
    report = watch(server, "--redact")
    again = server.gpuvet.report("report", "-", input=json.dumps(report))
    assert "node-7" not in json.dumps(report) and answer(report) == answer(again) == ("slow", "unknown", [13])


def test_without_gpm_utilisation_and_power_show_the_waiting(server):
    start_job(server, SPIN)
    start_job(server, IDLE, [2])
    for gpu in server.gpus:
        del gpu["Gpm:1"]
    report = watch(server)
    assert answer(report) == ("slow", "unknown", [10]) and report.value("watch", "waiting") == 100


def test_an_xid_arrives_without_the_kernel_log(server):
    start_job(server, GEMM)
    (server.root / "dev/kmsg").unlink()
    server.gpus[5]["Xids"] = [79]
    assert answer(watch(server, status=1)) == ("failed", "hardware", [13])


def test_a_second_job_on_a_gpu_is_named(server):
    start_job(server, GEMM)
    server.write("proc/77/environ", b"PATH=/bin\0")
    server.gpus[3] |= {"Compute": [[4003, GIB], [77, GIB]], "ProcessUtilization": [[4003, 50], [77, 49]]}
    report = watch(server)
    assert answer(report) == ("slow", "resources", [11]) and "process 77" in report["job"]["summary"]


def test_gpus_are_judged_even_where_a_container_hides_their_processes(server):
    start_job(server, mix(0.1, TRAINING, IDLE))
    for gpu in server.gpus:
        gpu |= {"Compute": [], "MemoryInfo": [80 * GIB, 0, 60 * GIB]}
    report = watch(server)
    assert answer(report) == ("slow", "resources", []) and ("ranks", []) in report.unseen()


def test_no_job_and_no_gpu_are_incomplete(lone):
    assert watch(lone, status=3).codes() == ["watch.no_job"]
    lone.remove_gpu(0)
    assert watch(lone, status=3).codes() == ["gpu.none"]


@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_a_driver_that_stops_answering_ends_the_watch(lone, fault):
    start_job(lone, GEMM)
    lone.gpus[0]["Gpm:2"] = {"do": fault}
    report = watch(lone, "--timeout", "1s", status=3)
    assert report.codes() == ["watch.no_answer"] and report["job"]["state"] == "unknown"


def test_a_baseline_shows_a_job_that_has_become_slower(lone, tmp_path):
    start_job(lone, TRAINING)
    watch(lone, "--out", tmp_path / "before", status=0)
    assert watch(lone, "--baseline", tmp_path / "before").codes() == []
    start_job(lone, mix(0.8, TRAINING, IDLE))
    report = watch(lone, "--baseline", tmp_path / "before")
    assert report.codes() == ["watch.slower"] and "20% slower" in report["job"]["summary"]


def test_a_baseline_must_be_a_watch(lone, tmp_path):
    lone.passive("--out", tmp_path / "run")
    done = lone.gpuvet("watch", "--baseline", tmp_path / "run", *lone.flags())
    assert done.returncode == 2 and "not a report of gpuvet watch" in done.stderr


def test_a_terminal_gets_a_live_screen_and_ctrl_c_a_verdict(lone):
    start_job(lone, GEMM)
    lone.gpuvet.env["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    process = lone.gpuvet.start("watch", "--duration", "1h", *lone.flags(), stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"HEALTHY" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    out = process.communicate(timeout=20)[0]
    os.close(screen)
    assert process.returncode == 0 and out.startswith("HEALTHY") and "\x1b" not in out and b"Ctrl-C" in shown


def test_a_real_process_is_seen_to_be_stopped(lone, real_rank):
    process = real_rank(
        SPIN, "import time; time.sleep(60)", environment={"RANK": "3", "WORLD_SIZE": "4", "NCCL_RAS_ENABLE": "0"}
    )
    process.send_signal(signal.SIGSTOP)
    assert answer(watch(lone, status=1)) == ("hung", "program", [3])


def test_ras_names_a_rank_on_another_host_and_only_reading_commands_are_sent(lone, real_rank, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        environment = {"NCCL_RAS_ADDR": f"localhost:{server.getsockname()[1]}"}
        arguments = RAS_SERVER, server.fileno(), tmp_path / "commands", tmp_path / "status"
        process = real_rank(SPIN, *arguments, environment=environment, pass_fds=[server.fileno()])
    (tmp_path / "status").write_text(ras_status(process.pid, [7, 7, 6]))
    report = lone.gpuvet.report("watch", "--duration", "2s", *lone.flags())
    assert (answer(report), report["job"]["hosts"]) == (("slow", "unknown", [2]), ["192.0.2.3"])
    assert report["watch"]["processes"][0]["rank"] == 1
    assert set((tmp_path / "commands").read_text().splitlines()) == {"TIMEOUT 2", "SET FORMAT json", "VERBOSE STATUS"}


def test_a_port_that_no_watched_process_owns_is_never_contacted(lone, real_rank):
    with socket.create_server(("127.0.0.1", 0)) as server:
        environment = {"NCCL_RAS_ADDR": f"127.0.0.1:{server.getsockname()[1]}", "RANK": "0", "WORLD_SIZE": "2"}
        real_rank(GEMM, "import time; time.sleep(60)", environment=environment)
        report = watch(lone, status=0)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert ("the job's other ranks", []) in report.unseen()


def test_a_command_keeps_its_input_output_and_exit_status(lone):
    done = lone.gpuvet(*wrapping(lone, "cat; echo oops >&2; exit 7"), input="in\n")
    assert (done.returncode, done.stdout) == (7, "in\n") and done.stderr.startswith("oops\nFAILED")
    assert lone.gpuvet(*wrapping(lone, "kill -SEGV $$")).returncode == 128 + signal.SIGSEGV
    assert lone.gpuvet("watch", *lone.flags(), "--", "no-such-program").returncode == 127


def test_a_command_succeeds_whatever_the_watch_finds_or_fails_at(lone):
    start_job(lone, SPIN)
    assert lone.gpuvet(*wrapping(lone, "sleep 1", "--strict")).returncode == 0
    done = lone.gpuvet(*wrapping(lone, "sleep 1; echo done", "--gpus", "9"))
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_output_to_one_file_keeps_its_order_and_a_failure_gets_the_answer_of_why(lone, tmp_path):
    error = "[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 9.27 GiB."
    script = f"for n in 1 2 3; do echo $n; echo e$n >&2; done; seq -f %01000g 20000; echo '{error}' >&2; exit 1"
    with open(tmp_path / "log", "w") as log:
        arguments = wrapping(lone, script, "--format", "json", "--to", tmp_path / "report.json")
        assert lone.gpuvet.start(*arguments, stdout=log, stderr=log).wait() == 1
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[:6] == ["1", "e1", "2", "e2", "3", "e3"] and len(lines) == 20_007
    assert answer(json.loads((tmp_path / "report.json").read_text())) == ("failed", "resources", [3])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_command_outlives_the_watch_with_all_its_output(lone, tmp_path, how):
    started, go = tmp_path / "started", tmp_path / "go"
    script = f"touch {started}; while [ ! -e {go} ]; do sleep 0.02; done; seq 50000 && echo last >&2"
    process = lone.gpuvet.start(*wrapping(lone, script))
    wait_until(started.exists)
    process.send_signal(how)
    wait_until(lambda: how != signal.SIGKILL or process.poll() is not None)
    go.touch()
    out, err = process.communicate(timeout=20)
    assert out.split() == [str(n) for n in range(1, 50001)] and "last\n" in err
    assert process.returncode == (0 if how == signal.SIGTERM else -signal.SIGKILL)


def test_a_command_inherits_no_blocked_signal_and_no_descriptor(lone):
    script = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/$$/fd"
    plain = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True, input="")
    assert lone.gpuvet(*wrapping(lone, script)).stdout == plain.stdout


def test_a_daemon_that_the_command_leaves_does_not_hold_up_the_watch(lone, tmp_path):
    process = lone.gpuvet.start(*wrapping(lone, f"sleep 60 & echo $! > {tmp_path}/pid"))
    try:
        assert process.wait(20) == 0
    finally:
        os.kill(int(Path(tmp_path / "pid").read_text()), signal.SIGKILL)
        process.communicate()


def test_a_plain_run_on_busy_gpus_has_one_finding_that_points_to_watch(server):
    start_job(server, GEMM)
    finding = server.run(status=3).finding("gpu.in_use")
    assert len(finding["gpus"]) == 8 and "gpuvet watch" in finding["action"]


def test_the_passive_level_flags_a_slow_link_only_on_a_busy_gpu(server):
    start_job(server, GEMM, range(4))
    server.gpus[5]["CurrPcieLinkGeneration"] = 1
    assert server.passive().codes() == []
    server.gpus[2]["CurrPcieLinkGeneration"] = 1
    assert server.passive().finding("link.generation")["gpus"] == [gpu_uuid(2)]
