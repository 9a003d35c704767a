"""The recorded H100 of examples/, several times over, for tests that change what was measured."""

import copy
import json

from machine import gpu_address, gpu_uuid


class Recording:
    def __init__(self, gpuvet, gpus, bare_metal=True):
        self.gpuvet = gpuvet
        self.report = json.loads((gpuvet.root / "examples/h100.json").read_text())
        node, results = self.report["node"], [r for r in self.report["results"] if r["status"] != "skipped"]
        self.report["request"]["checks"] = [result["check"] for result in results]
        node["host"]["virtualization"] = "none" if bare_metal else "KVM"
        if bare_metal:
            node["host"]["container"] = "none"
        node["pci"] = None
        self.gpus = node["gpus"] = [
            copy.deepcopy(node["gpus"][0]) | {"index": n, "uuid": gpu_uuid(n), "pci": gpu_address(n)}
            for n in range(gpus)
        ]
        self.report["results"] = [r for r in results if not r["gpus"]] + [
            copy.deepcopy(r) | {"gpus": [gpu_uuid(n)]} for n in range(gpus) for r in results if r["gpus"]
        ]

    def result(self, check, gpu=0):
        return next(r for r in self.report["results"] if r["check"] == check and r["gpus"] == [gpu_uuid(gpu)])

    def metric(self, check, name, gpu=0):
        return next(m for m in self.result(check, gpu)["metrics"] if m["name"] == name)

    def set_link(self, gpu, rate, own=(5, 16), bridge=(5, 16)):
        result = self.result("link.host", gpu)
        result["telemetry"] |= {"pcie_generation": own[0], "pcie_width": own[1]}
        links = {"gpu": own, "port": own, "0000:17:00.0": bridge, "root": bridge}
        result["hops"] = [{"address": a, "link": {"generation": g, "width": w}} for a, (g, w) in links.items()]
        for metric in result["metrics"]:
            metric["value"] = rate

    def slow_clock(self, gpu, share, checks=("compute.vector", "compute.tensor")):
        for check in checks:
            for metric in self.result(check, gpu)["metrics"]:
                metric["value"] *= share
                metric["clock_mhz"] *= share

    def sampled(self, gpu, **telemetry):
        for result in self.report["results"]:
            if result["gpus"] == [gpu_uuid(gpu)] and "telemetry" in result:
                result["telemetry"] |= telemetry

    def add(self, check, *metrics):
        gpus = [gpu["uuid"] for gpu in self.gpus]
        self.report["results"].append({"check": check, "gpus": gpus, "metrics": list(metrics)})

    def add_incident(self, kind, gpus, detail):
        self.report["incidents"].append({"kind": kind, "gpus": [gpu_uuid(n) for n in gpus], "detail": detail})

    def judge(self, *flags, status=None):
        return self.gpuvet.report("report", "-", *flags, status=status, input=json.dumps(self.report))
