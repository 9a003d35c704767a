"""gpuvet replay, with shell commands for the user's job."""

import json
import signal

import pytest
from machine import gpu_uuid, wait_until


def on(*indices):
    return "{ " + " || ".join(f'[ "$CUDA_VISIBLE_DEVICES" = {gpu_uuid(index)} ]' for index in indices) + "; }"


@pytest.fixture
def replay(server, gpuvet, tmp_path, monkeypatch):
    (tmp_path / "work/out").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")

    def run(script, *flags):
        done = gpuvet("replay", "--format", "json", *server.flags(), *flags, "--", "sh", "-c", script, "job", tmp_path)
        if "this system does not allow" in done.stderr:
            pytest.skip("--output needs mounts, which a chroot or a container may forbid")
        report = json.loads(done.stdout)
        assert gpuvet("report", "-", input=done.stdout).returncode == done.returncode
        return done.returncode, [(f["code"], f["gpus"]) for f in report["findings"]]

    return run


def test_a_steady_job_passes_after_each_repeat_on_each_gpu(replay, tmp_path):
    assert replay("echo $CUDA_VISIBLE_DEVICES >>$1/runs; echo $$ >&2; echo 1", "--gpus", "1,4", "--repeats", "5") == (
        0,
        [],
    )
    assert sorted((tmp_path / "runs").read_text().split()) == sorted([gpu_uuid(1), gpu_uuid(4)] * 5)


@pytest.mark.parametrize(
    ("script", "flags", "outcome"),
    [
        (f"{on(0, 6)} && echo 2 || echo 1", (), (1, [("replay.wrong", [gpu_uuid(0), gpu_uuid(6)])])),
        (f"{on(3)} && mkdir $1/once && echo 2 || echo 1", (), (1, [("replay.wrong", [gpu_uuid(3)])])),
        (f"{on(3)} && mkdir $1/once && echo 2 || echo 1", ("--gpus", "2,3"), (1, [("replay.wrong", [gpu_uuid(3)])])),
        (f"{on(0, 1, 2, 3)} && echo 2 || echo 1", (), (3, [("replay.tie", [])])),
        ("echo $$", (), (3, [("replay.unsteady", [])])),
        ("echo $$", ("--gpus", "0"), (3, [("replay.unsteady", [])])),
        ("echo $CUDA_VISIBLE_DEVICES", (), (3, [("replay.unsteady", [])])),
        ("echo 1", ("--gpus", "0", "--repeats", "1"), (3, [("run.not_tested", [gpu_uuid(0)])])),
        ("true", (), (3, [("replay.failed", [])])),
        (f"echo 1; {on(4)} && kill -SEGV $$; true", (), (3, [("replay.failed", [gpu_uuid(4)])])),
    ],
)
def test_who_is_blamed(replay, script, flags, outcome):
    assert replay(script, *flags) == outcome


def test_each_run_writes_its_own_file_and_sees_the_rest_of_the_folder(replay, tmp_path):
    for name, text in (("out/data", "7"), ("out/weights", "mine")):
        (tmp_path / "work" / name).write_text(text)
    script = f"cat out/data >>out/weights && {{ {on(5)} && echo >>out/weights; echo $$; }}"
    assert replay(script, "--output", "./out/weights") == (1, [("replay.wrong", [gpu_uuid(5)])])
    assert (tmp_path / "work/out/weights").read_text() == "mine"


def test_only_gpus_of_one_model_are_compared_and_one_in_use_is_left(replay, server):
    server.gpus[7]["Name"] = "NVIDIA H200"
    assert replay(f"{on(7)} && echo 2 || echo 1") == (0, [])
    server.gpus[2]["Compute"] = [[77, 2**30]]
    assert replay(f"{on(2)} && echo 2 || echo 1") == (3, [("gpu.in_use", [gpu_uuid(2)])])


def test_ctrl_c_ends_the_jobs(server, gpuvet, tmp_path):
    script = f"echo $$ >{tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 100"
    run = gpuvet.start("replay", "--gpus", "0", *server.flags(), "--", "sh", "-c", script)
    wait_until((tmp_path / "pid").exists)
    run.send_signal(signal.SIGINT)
    assert run.wait(timeout=20) == 3
    assert not (tmp_path / "/proc" / (tmp_path / "pid").read_text().strip()).exists()


def test_an_output_outside_the_folder_is_refused(gpuvet):
    assert [gpuvet("replay", "--output", path, "--", "true").returncode for path in ("/tmp/x", "../x")] == [2, 2]
