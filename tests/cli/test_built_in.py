"""Figures of gpuvet's own matrix kernels have their own expectation, and never meet cuBLASLt's."""

import json
import re

import pytest


@pytest.fixture
def report(gpuvet):
    return json.loads((gpuvet.root / "examples/h100-built-in.json").read_text())


def judge(gpuvet, report, *flags, status):
    return gpuvet.report("report", "-", *flags, status=status, input=json.dumps(report))


def scale_tensor_rates(report, share):
    for result in report["results"]:
        for metric in result["metrics"] if result["check"] == "compute.tensor" else []:
            metric["value"] = metric["value"] and metric["value"] * share


@pytest.mark.parametrize(("share", "verdict"), [(1, "pass"), (0.9, "pass"), (0.75, "warn"), (0.5, "fail")])
def test_an_h100_is_held_to_what_the_kernel_reaches(gpuvet, report, share, verdict):
    scale_tensor_rates(report, share)
    assert judge(gpuvet, report, status=None)["verdict"] == verdict


@pytest.mark.parametrize(
    ("major", "share", "verdict"),
    [(8, 0.4, "pass"), (8, 0.2, "warn"), (8, 0.02, "fail"), (10, 0.6, "pass"), (10, 0.2, "warn"), (10, 0.02, "fail")],
)
def test_where_the_kernel_was_never_measured_a_gross_loss_counts(gpuvet, report, major, share, verdict):
    report["node"]["gpus"][0]["cuda"]["major"] = major
    report["results"] = [r for r in report["results"] if r["check"] == "compute.tensor"]
    report["request"]["checks"] = ["compute.tensor"]
    scale_tensor_rates(report, share)
    assert judge(gpuvet, report, status=None)["verdict"] == verdict


def test_it_is_labelled_and_explained_where_nobody_asked_for_it(gpuvet, report):
    report["request"]["built_in"] = False
    assert "--libraries" in judge(gpuvet, report, "--strict", status=0).finding("tensor.built_in")["action"]
    for form in ("text", "markdown", "html", "csv", "prometheus"):
        assert re.search("bf16.*built-in", gpuvet("report", "-", "--format", form, input=json.dumps(report)).stdout), (
            form
        )


def test_a_floor_or_a_baseline_of_cublaslt_does_not_condemn_it(gpuvet, report, tmp_path):
    (tmp_path / "order.toml").write_text('[floors]\n"compute.tensor.bf16" = 700\n')
    assert judge(gpuvet, report, "--expect", tmp_path / "order.toml", status=3).codes() == ["run.not_tested"]
    (tmp_path / "both.toml").write_text('[floors]\n"compute.tensor.bf16" = 700\n"link.peer.bandwidth" = 100\n')
    skipped = report | {
        "results": [*report["results"], {"check": "link.peer", "status": "skipped", "reason": "one GPU"}]
    }
    assert {f["message"] for f in judge(gpuvet, skipped, "--expect", tmp_path / "both.toml", status=3)["findings"]} >= {
        "the order has a threshold for compute.tensor, which ran without cuBLASLt",
        "the order has a threshold for link.peer, which was skipped",
    }
    assert "compute.tensor" not in gpuvet("expect", "-", input=json.dumps(report)).stdout

    earlier = json.loads(json.dumps(report))
    earlier["request"]["checks"] = [r["check"] for r in earlier["results"] if r["check"] != "burn"]
    with_cublaslt = gpuvet.report("report", gpuvet.root / "examples/h100.json").result("compute.tensor")
    earlier["results"] = [
        r | {"metrics": with_cublaslt["metrics"]} if r["check"] == "compute.tensor" else r
        for r in earlier["results"]
        if r["check"] != "burn"
    ]
    (tmp_path / "earlier.json").write_text(json.dumps(earlier))
    again = judge(gpuvet, report, "--baseline", tmp_path / "earlier.json", "--strict", status=0)
    assert "tensor.not_compared" in again.codes("info")

    report["node"]["hostname"] = "bare"
    (tmp_path / "bare.json").write_text(json.dumps(report))
    assert gpuvet.report("compare", tmp_path, "--strict", status=0).finding("tensor.not_compared")["hosts"] == ["bare"]
