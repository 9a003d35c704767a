#!/usr/bin/env python3
"""Turns a user's report into a regression test and, if the machine is healthy, into measured thresholds.

    scripts/add_report.py REPORT NAME --healthy      the machine is known to be good, so it must pass
    scripts/add_report.py REPORT NAME --faulty CODE  it has a known fault, which must get this finding

The report is redacted and saved in tests/reports, where tests/cli/test_reports.py judges it again on every run.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ROOT = Path(__file__).resolve().parent.parent
INDEX = ROOT / "tests/reports/index.json"
TABLE = ROOT / "src/hardware/measured.cpp"
MEMORY = ("memory.bandwidth", ("read", "write", "copy", "triad"))
VECTOR = ("compute.vector", ("fp64", "fp32", "fp16", "int32"))
CLOCKS = (("compute.vector", "fp32"), ("compute.tensor", "fp16"))
TEMPLATE = """\
// Written by scripts/add_report.py from the healthy reports of tests/reports/index.json. Do not edit.
#include "hardware/measured.hpp"

namespace gpuvet {{

std::span<const MeasuredShares> measured_models() {{
  // clang-format off
  static constexpr MeasuredShares rows[] = {{
{rows}
  }};
  // clang-format on
  return rows;
}}

}}  // namespace gpuvet
"""


def judge(program: Path, report: Path, *flags: str) -> Json:
    done = subprocess.run([program, "report", report, "--format", "json", *flags], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr.strip())
    judged: Json = json.loads(done.stdout)
    return judged


def why_not_measured(report: Json, gpu: Json) -> str:
    """Empty for a GPU whose results stand for its whole model."""
    usage, request = gpu["usage"], report["request"]
    reasons = {
        "no load test ran on it": not gpu.get("cuda"),
        "it is a part of a GPU": gpu.get("mig") or gpu.get("virtual_gpu"),
        "it was in use": usage.get("processes") or usage.get("display_active") or usage.get("shared_with_windows"),
        "the run was forced or limited": request.get("force") or request.get("limiting_variables"),
        "faults were injected": request.get("plant", "none") != "none",
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def shares_of(report: Json, gpu: Json) -> list[float]:
    """In the order of MeasuredShares. One that was not measured is 0."""
    results = [result for result in report["results"] if result["gpus"] == [gpu["uuid"]]]
    metrics = {(result["check"], metric["name"]): metric for result in results for metric in result["metrics"]}
    rates = [metrics.get((check, name), {}) for check, names in (MEMORY, VECTOR) for name in names]
    highest = gpu["clocks"].get("sm_max_mhz") or gpu["cuda"]["clock_mhz"]
    shares = [rate["value"] / rate["expected"]["peak"] if "expected" in rate else 0 for rate in rates]
    shares += [metrics.get(key, {}).get("clock_mhz", 0) / highest for key in CLOCKS]
    # An overclocked GPU must not raise the thresholds of the others.
    return [min(share, 1) for share in shares]


def write_table(program: Path, index: dict[str, Json]) -> None:
    models: dict[tuple[str, int, int, bool], list[list[float]]] = {}
    for name, entry in index.items():
        report = judge(program, ROOT / entry["file"]) if entry["healthy"] else {"node": {"gpus": []}}
        for gpu in report["node"]["gpus"]:
            if reason := why_not_measured(report, gpu):
                print(f"{name}: GPU {gpu['index']} gives no thresholds, because {reason}")
                continue
            cuda = gpu["cuda"]
            key = gpu["name"], cuda["multiprocessors"], round(cuda["global_memory_bytes"] / 2**30), cuda["ecc"]
            models.setdefault(key, []).append(shares_of(report, gpu))

    rows = []
    for (name, sms, gibibytes, ecc), gpus in sorted(models.items()):
        lowest = [f"{min(filter(None, column), default=0):.3f}" for column in zip(*gpus, strict=True)]
        memory, vector, clocks = (", ".join(part) for part in (lowest[:4], lowest[4:8], lowest[8:]))
        model = f"{json.dumps(name)}, {sms}, {gibibytes}, {json.dumps(ecc)}"
        rows.append(f"      {{{model}, {{{memory}}}, {{{vector}}}, {clocks}}},  // GPUs: {len(gpus)}")
    TABLE.write_text(TEMPLATE.format(rows="\n".join(rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("report", type=Path)
    parser.add_argument("name", help="such as dgx-a100 or rtx4090-riser-x4")
    truth = parser.add_mutually_exclusive_group(required=True)
    truth.add_argument("--healthy", action="store_true")
    truth.add_argument("--faulty", metavar="CODE", nargs="+", default=[])
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/gpuvet")
    arguments = parser.parse_args()
    index = json.loads(INDEX.read_text())
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", arguments.name) or arguments.name in (*index, INDEX.stem):
        parser.error("the name must be new, and have only lower-case letters, digits and hyphens")
    if not arguments.program.exists():
        parser.error(f"{arguments.program} does not exist: run make, or give --program")

    report = judge(arguments.program, arguments.report, "--redact")
    if "node" not in report:
        parser.error("the report must be of one machine")
    file = arguments.report.resolve()
    if not file.is_relative_to(ROOT / "examples"):
        file = INDEX.with_name(f"{arguments.name}.json")
        file.write_text(json.dumps(report, indent=1) + "\n")
    entry = {"file": str(file.relative_to(ROOT)), "healthy": arguments.healthy, "findings": sorted(arguments.faulty)}
    index[arguments.name] = entry
    INDEX.write_text(json.dumps(index, indent=2, sort_keys=True) + "\n")
    print(f"Added the test {arguments.name}, of {entry['file']}.")

    found = sorted({finding["code"] for finding in report["findings"] if finding["severity"] != "info"})
    if found != entry["findings"]:
        print(f"It fails until the rules are fixed: gpuvet now reports {', '.join(found) or 'nothing'}.")
    if arguments.healthy:
        write_table(arguments.program, index)
        print(f"Wrote {TABLE.relative_to(ROOT)}. Build again, and run the tests.")


if __name__ == "__main__":
    main()
