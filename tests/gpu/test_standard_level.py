def test_it_passes_with_no_check_left_out(gpuvet):
    report = gpuvet.report("run", "--level", "standard", "--strict", "--skip", "link.peer,collective", status=0)
    # These two need what a healthy machine may lack: an RDMA port, and OpenCL's loader.
    others = {r["check"]: (r["status"], r.get("reason")) for r in report["results"] if r["status"] != "pass"}
    assert set(others) <= {"network.loopback", "opencl"}, others
    assert report.value("burn", "tensor") > 0


def test_every_verifier_catches_a_planted_bit(gpuvet):
    report = gpuvet.report("run", "--level", "standard", "--skip", "burn", "--plant", "wrong", status=1)
    # One bit for each of its four methods.
    assert report.value("memory.integrity", "errors") == 4
    verified = [m for r in report["results"] for m in r["metrics"] if "verification" in m and m["name"] != "errors"]
    assert len(verified) > 180
    assert [m for m in verified if m["verification"]["wrong"] != 1] == []


def test_a_planted_wrong_result_ends_and_fails_a_burn(gpuvet):
    report = gpuvet.report("run", "--only", "burn", "--duration", "8s", "--plant", "wrong", status=1)
    assert report.codes() == ["cores.wrong"] and report.result("burn")["seconds"] < 7
