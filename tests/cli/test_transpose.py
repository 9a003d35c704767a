"""The driver, on the CPU."""

import csv
import io
import json

import pytest

CASES = "-1 a comment: 2 x\n3 5 6 7\t2 0 1\n2 30\n40 1\n0\n\n0\n2 0 9 1 0\n"


def transpose(gpuvet, cases, *flags):
    return gpuvet("transpose", "-", "--device", "cpu", *flags, input=cases)


@pytest.mark.parametrize("kind", ["u8", "F16", "bf16", "f32", "f64", "c64", "c128"])
@pytest.mark.parametrize("text", [CASES, "\ufeff" + CASES.replace("\n", "\r\n"), CASES.replace("\n", "\r").strip()])
def test_every_type_and_line_end(gpuvet, kind, text):
    done = transpose(gpuvet, text, "--type", kind, "--format", "json")
    assert done.returncode == 0
    assert [(c["line"], c["extents"], c["permutation"], c["correct"]) for c in json.loads(done.stdout)["cases"]] == [
        (2, [5, 6, 7], [2, 0, 1], True),
        (3, [30, 40], [1, 0], True),
        (7, [], [], True),
        (8, [0, 9], [1, 0], True),
    ]


def test_a_tiny_case_is_compared_with_a_copy_and_not_with_the_clock(gpuvet):
    """Planning alone outlasts a copy of 24 bytes many times over, on any machine."""
    (case,) = json.loads(transpose(gpuvet, "2 2 3 1 0", "--format", "json").stdout)["cases"]
    assert 0 < case["copy_share"] < 1


def test_ttlg_columns_and_a_planted_bit(gpuvet):
    done = transpose(gpuvet, "3 50 60 70 2 0 1", "--format", "ttlg", "--plant-wrong")
    extents, permutation, seconds, wrong, rate, size = done.stdout.rstrip("\n").split("\t")
    assert (done.returncode, extents, permutation, wrong, size) == (1, "50 60 70", "2 0 1", "1", "1680000")
    assert float(rate) == pytest.approx(2 * 1680000 / float(seconds) / 1e9, rel=1e-3)


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ("2 3 4 1 1", "1 twice"),
        ("2 3 4 2 0", "holds 2"),
        ("2 3 -4 1 0", "negative"),
        ("65", "0 to 64"),
        ("2 3 4 1", "ends inside"),
        ("2 3,4 1,0", '"3,4"'),
        ("2 3\u00a04 1 0", "not plain ASCII"),
        ("1 99999999999999999999 0", "under 2^63"),
    ],
)
def test_a_bad_case_stops_everything_with_its_line(gpuvet, bad, named):
    done = transpose(gpuvet, "2 3 4 1 0\n\n" + bad)
    assert (done.returncode, done.stdout) == (2, "")
    assert "line 3" in done.stderr and named in done.stderr


def test_a_case_too_large_is_reported_and_the_rest_go_on(gpuvet):
    done = transpose(gpuvet, f"2 {2**24} {2**24} 1 0\n2 {2**40} {2**40} 1 0\n2 3 4 1 0", "--format", "csv")
    rows = [(row["correct"], row["reason"]) for row in csv.DictReader(io.StringIO(done.stdout))]
    assert done.returncode == 3 and rows == [("", "too large for memory")] * 2 + [("true", "")]
