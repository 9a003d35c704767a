def test_it_passes_and_every_verifier_can_fail(gpuvet):
    assert gpuvet.report("run", "--level", "standard", "--strict", status=0).value("burn", "tensor") > 0
    report = gpuvet.report(
        "run", "--only", "compute.matmul,memory.alignment,memory.latency", "--plant", "wrong", status=1
    )
    assert {m["verification"]["wrong"] for r in report["results"] for m in r["metrics"] if m["value"]} == {1}


def test_a_planted_wrong_result_ends_and_fails_a_burn(gpuvet):
    report = gpuvet.report("run", "--only", "burn", "--duration", "8s", "--plant", "wrong", status=1)
    assert report.codes() == ["result.wrong"] and report.result("burn")["seconds"] < 7
