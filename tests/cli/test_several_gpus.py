"""Whole runs of the real workers and checks on eight simulated GPUs. They prove control flow and blame, never speed."""

import fcntl

import pytest
from machine import gpu_uuid
from wiring import GPUS, TIMEOUT_SECONDS, WIRINGS, WiredServer

EVERY_GPU = list(range(GPUS))


@pytest.fixture(params=WIRINGS)
def wired(request, tmp_path, gpuvet):
    return WiredServer(tmp_path, gpuvet, request.param)


@pytest.fixture
def board(tmp_path, gpuvet):
    return WiredServer(tmp_path, gpuvet, "nvswitch")


def metrics(server, check, name):
    return [metric for metric in server.report.result(check)["metrics"] if metric["name"] == name]


def test_a_healthy_machine_passes_with_every_pair_verified(wired):
    assert wired.vet(status=0) == []
    copies = metrics(wired, "link.peer", "bandwidth")
    assert len({(m["params"]["from"], m["params"]["to"]) for m in copies}) == GPUS * (GPUS - 1)
    assert all(metric["verification"]["checked"] > 0 and "expected" in metric for metric in copies)
    (all_reduce,) = metrics(wired, "collective", "bus_bandwidth")
    assert all_reduce["value"] == pytest.approx(wired.scenario["bus_gb_per_s"], rel=0.02)
    assert wired.report.result("collective")["conditions"]["transport"] == "P2P"


@pytest.mark.parametrize("wiring", ["nvswitch", "cube mesh"])
def test_the_standard_level_verifies_six_operations(tmp_path, gpuvet, wiring):
    server = WiredServer(tmp_path, gpuvet, wiring)
    assert server.vet("--level", "standard", only="link.peer,collective", status=0) == []
    points = metrics(server, "collective", "wrong")
    assert len(points) == 6 * 11 * 2 and all(point["verification"]["checked"] > 0 for point in points)


def test_a_drill_fails_both_verifiers(board):
    board.vet("--plant", "wrong", only="link.peer,collective", status=1)
    assert [result["status"] for result in board.report["results"]] == ["fail", "fail"]
    verified = [m for result in board.report["results"] for m in result["metrics"] if "verification" in m]
    assert {m["verification"]["wrong"] for m in verified} == {1}


def test_a_slow_link_is_that_pair(wired):
    wired.links[2][3]["gb_per_s"] *= 0.2
    assert [finding[1:] for finding in wired.vet()] == [("peer.slow", [2, 3])]
    assert wired.report.result("link.peer")["attempts"] == 2


def test_a_gpu_that_is_slow_with_all_is_that_gpu(board):
    for other in EVERY_GPU:
        board.links[5][other]["gb_per_s"] *= 0.5
    board.scenario["bus_gb_per_s"] *= 0.3
    assert board.vet(status=1) == [("fail", "peer.slow", [5])]


@pytest.mark.parametrize("waived", [False, True])
def test_a_warning_on_a_pair_does_not_hide_a_failing_collective(board, tmp_path, waived):
    board.links[2][3]["gb_per_s"] *= 0.85
    board.scenario["bus_gb_per_s"] = 40
    order = tmp_path / "order.toml"
    order.write_text('format = 1\n[[waive]]\ncode = "peer.slow"\nreason = "known"\n' if waived else "format = 1\n")
    found = board.vet("--expect", order, status=1)
    assert found == [("fail", "collective.slow", EVERY_GPU)] + ([] if waived else [("warn", "peer.slow", [2, 3])])


def test_an_all_reduce_is_held_to_its_topology(wired):
    wired.scenario["bus_gb_per_s"] *= 0.55 if wired.scenario["bus_gb_per_s"] > 100 else 0.1
    assert [finding[1:] for finding in wired.vet(only="collective")] == [("collective.slow", EVERY_GPU)]


def test_a_link_that_corrupts_one_direction(wired):
    wired.links[4][5]["corrupts"] = "always"
    assert wired.vet(status=1) == [("fail", "peer.wrong", [4, 5])]
    assert "from GPU 4 to GPU 5" in wired.report.finding("peer.wrong")["message"]
    assert wired.report.result("collective")["status"] == "fail"


def test_corruption_in_the_two_way_copy_names_its_direction(board):
    board.links[5][4]["corrupts"] = "both ways"
    assert board.vet("--level", "standard", only="link.peer", status=1) == [("fail", "peer.wrong", [4, 5])]
    assert "two_way from GPU 5 to GPU 4" in board.report.finding("peer.wrong")["message"]


def test_a_pair_with_no_peer_access(wired):
    linked = "NvLinkState:0" in wired.gpus[0]
    wired.links[0][1]["access"] = wired.links[1][0]["access"] = False
    # PCIe often has none by design. Without it an NVLink is of no use.
    assert wired.vet() == ([("fail", "peer.slow", [0, 1])] if linked else [])
    refused = [m["params"] for m in metrics(wired, "link.peer", "access") if m["value"] == 0]
    assert {"from": gpu_uuid(0), "to": gpu_uuid(1)} in refused


def test_a_gpu_that_hangs_in_the_collective(wired):
    wired.plant("hang", 6, "collective")
    assert wired.vet(status=1) == [("fail", "collective.hang", [6])]
    assert wired.report.result("collective")["seconds"] < TIMEOUT_SECONDS + 5


def test_a_rank_that_dies(wired):
    wired.plant("crash", 3, "collective")
    assert wired.vet(status=1) == [("fail", "run.crash", [3])]


@pytest.mark.parametrize(("fault", "finding"), [("kill", ("warn", "run.killed")), ("freeze", ("fail", "run.hang"))])
def test_a_rank_that_is_killed_or_falls_silent(board, fault, finding):
    board.plant(fault, 3, "collective")
    assert board.vet() == [(*finding, [3])]


@pytest.mark.parametrize("during", ["peer", "collective"])
def test_a_gpu_that_is_lost_midway(wired, during):
    wired.plant("lost", 5, during)
    assert wired.vet(status=1) == [("fail", "gpu.lost", [5])]


def test_copies_that_hang_name_one_pair(board):
    board.plant("hang", 2, "peer")
    ((severity, code, gpus),) = board.vet(status=1)
    assert (severity, code, len(gpus)) == ("fail", "peer.hang", 2) and 2 in gpus
    assert board.report.result("collective")["status"] == "skipped"


def test_an_error_of_nccl_is_told_with_its_warning(board):
    board.scenario["nccl_warning"] = "Error while creating shared memory segment /dev/shm/nccl-x"
    assert board.vet(status=3) == [("warn", "collective.unavailable", [])]
    assert "/dev/shm/nccl-x" in board.report.finding("collective.unavailable")["message"]


def test_nccl_may_take_longer_than_the_timeout_to_start(board):
    board.scenario["nccl_start_seconds"] = TIMEOUT_SECONDS + 1
    assert board.vet(only="collective", status=0) == []


def test_the_pairs_alone_lock_every_gpu(board):
    with open(board.root / "dev/nvidia6") as device:
        fcntl.flock(device, fcntl.LOCK_EX)
        assert board.vet(only="link.peer", status=3) == [("warn", "gpu.locked", [6])]


def test_a_job_that_starts_gets_its_gpu_and_the_others_go_on(board, tmp_path):
    sign = board.scenario["job_starts"] = str(tmp_path / "started")
    board.gpus[4]["Compute"] = [[0, 2**29, sign], [0, 2**29, sign]]
    assert board.vet(status=3) == [("warn", "gpu.in_use", [4])]
    assert gpu_uuid(4) not in board.report.result("collective")["gpus"]
