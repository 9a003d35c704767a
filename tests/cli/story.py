"""A synthetic machine's life, as the reports that it left."""

import json
import time
import uuid

from machine import Machine

DAY = 86400


class Story:
    """Times are in days ago."""

    def __init__(self, folder, gpuvet, gpus=4, name="node-7"):
        self.machine, self.gpuvet, self.folder = Machine(folder, gpuvet, gpus), gpuvet, folder / "reports"
        self.gpus, self.now, self.files = self.machine.gpus, int(time.time()), []
        self.machine.write("proc/sys/kernel/hostname", name)
        self.folder.mkdir()
        self.reboot(500)

    def reboot(self, ago):
        self.booted, self.lines = ago, ["6,1,0,-;Linux version"]
        self.machine.write("proc/sys/kernel/random/boot_id", uuid.uuid4())

    def xid(self, ago, address, code):
        self.lines.append(
            f"4,2,{int((self.booted - ago) * DAY * 1e6)},-;NVRM: Xid (PCI:{address[:-2]}): {code}, pid=7, name=x, y"
        )

    def flags(self, ago=0):
        self.machine.write("proc/uptime", f"{(self.booted - ago) * DAY:.2f} 0")
        self.machine.write("dev/kmsg", "\n".join(self.lines))
        self.gpuvet.env["FAKE_NVML"] = str(self.folder.parent / "nvml.json")
        return self.machine.flags()

    def look(self, ago, *flags, clock=0, change=lambda report: None):
        """Its clock is so many days fast."""
        report = self.gpuvet.report("run", "--level", "passive", *flags, *self.flags(ago))
        report["started"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.now - (ago - clock) * DAY))
        change(report)
        self.files.append(self.folder / f"{len(self.files)}.json")
        self.files[-1].write_text(json.dumps(report))

    def episode(self, ago, index):
        """Uncorrectable errors, which a reboot clears."""
        self.gpus[index]["TotalEccErrors:1:0"] = 2
        self.look(ago)
        self.gpus[index]["TotalEccErrors:1:0"] = 0
        self.reboot(ago - 0.1)
        self.look(ago - 0.2)
