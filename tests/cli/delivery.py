"""A synthetic delivery of servers that have completed a burn, with planted faults."""

import copy
import json

from fleet import measured, scale, write_fleet
from machine import Machine, gpu_uuid

ORDER = """level = "burn"
[gpu]
model = "H100 SXM"
count = 8
nvlinks = 18
[driver]
least = "570"
[network]
ports = 8
rate_gbps = 400
[floors]
"memory.bandwidth.copy" = 2800
"""


def gpu_serial(node, gpu):
    return f"16540{node:03}{gpu:05}"


def burnt(server):
    """The report of a run at the burn level, with the recorded H100's burn on every GPU."""
    report = measured(server).report
    burn = json.loads((server.gpuvet.root / "examples/h100-burn.json").read_text())["results"][0]
    report["results"] += [copy.deepcopy(burn) | {"gpus": [gpu_uuid(n)]} for n in range(len(server.gpus))]
    report["request"] |= {"level": "burn", "burn_seconds": 600}
    return report


def make_passive(report):
    report["request"] |= {"level": "passive", "checks": ["health", "software"]}
    report["results"] = [result for result in report["results"] if result["check"] in ("health", "software")]


def name_node(number, report):
    node = report["node"]
    node["hostname"], node["host"]["serial"] = f"gpu{number:02}", f"S9X{7000 + number}"
    for gpu in node["gpus"]:
        gpu["board"]["serial"] = gpu_serial(number, gpu["index"])


def plant_faults(number, report):
    name_node(number, report)
    gpus = report["node"]["gpus"]
    if number == 1:
        gpus[5]["ecc"]["remap_failed"] = True
    if number == 2:  # It passes by itself.
        scale(report, "compute.tensor", 0.85, gpu=1)
        for gpu in range(2, 8):
            scale(report, "compute.tensor", 0.9, gpu=gpu)
        scale(report, "compute.tensor", 0.9, gpu=0)
    if number == 3:
        make_passive(report)
    if number == 4:
        report["node"]["nics"][3]["gbit_per_s"] = 200
    if number == 5:
        report["node"]["software"] |= {"driver": "575.57.08", "kernel_module": "575.57.08"}


def write_delivery(gpuvet, folder, nodes, change=plant_faults):
    """Gives the folder of the reports, and the order."""
    (order := folder / "order.toml").write_text(ORDER)
    report = burnt(Machine(folder, gpuvet, 8))
    return write_fleet(folder / "reports", report, nodes, noise=0.004, change=change), order
