"""The dashboard's queries on a real Prometheus, which scrapes what gpuvet wrote."""

import json
import subprocess
import sys
from pathlib import Path

from servers import free_port, require, serving, wait_for

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from machine import Machine


def test_every_panel_has_data(gpuvet, tmp_path):
    require("prometheus", "promtool")
    machine = Machine(tmp_path, gpuvet, 8)
    machine.gpus[3]["RemappedRows"] = [0, 0, 0, 1]
    (machine.root / "dev/kmsg").unlink()
    machine.card(0, port__counters__link_downed=2)
    gpuvet("run", "--level", "passive", *machine.flags(), "--format", "prometheus", "--to", tmp_path / "bad.txt")
    gpuvet("report", gpuvet.root / "examples/h100.json", "--format", "prometheus", "--to", tmp_path / "good.txt")
    files, port = free_port(), free_port()
    targets = [{"targets": [f"127.0.0.1:{files}"]}]
    jobs = [{"job_name": name, "metrics_path": f"/{name}.txt", "static_configs": targets} for name in ("good", "bad")]
    (tmp_path / "config").write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}))

    def ask(query):
        command = [
            "promtool",
            "query",
            "instant",
            "--format=json",
            f"http://127.0.0.1:{port}",
            query.replace("$host", ".*"),
        ]
        return json.loads(subprocess.run(command, capture_output=True, text=True, timeout=30).stdout or "[]")

    exporter = [sys.executable, "-m", "http.server", "--bind=127.0.0.1", f"--directory={tmp_path}", files]
    server = ["prometheus", f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data"]
    log = tmp_path / "log"
    with serving(tmp_path / "files.log", *exporter), serving(log, *server, f"--web.listen-address=127.0.0.1:{port}"):
        wait_for(lambda: len(ask("count_over_time(gpuvet_gpus[1m]) > 1")) == 2, log)
        panels = json.loads((gpuvet.root / "deploy/prometheus/grafana-dashboard.json").read_text())["panels"]
        answers = {panel["title"]: ask(panel["targets"][0]["expr"]) for panel in panels}
    assert [title for title, rows in answers.items() if not rows] == []
    assert answers["Hosts that fail"][0]["value"][1] == "1"
    assert [(row["metric"]["gpu"], row["metric"]["code"]) for row in answers["What needs action"]] == [
        ("3", "memory.remap_failed")
    ]
