"""The versions that scripts/libraries.sh pins, and those that a build folder really uses."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent


def pinned(array):
    """`array` is header_libraries or static_libraries."""
    script = f'source scripts/libraries.sh; echo "${{{array}[@]}}"'
    return dict(pin.split("=") for pin in subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).split())


def version_of(name, file):
    """From the record of whatever installed the file: scripts/toolchain.sh, conda or dpkg."""
    for prefix in file.parents:
        if prefix.parent.name == "static":
            return dict(pin.split("=") for pin in (prefix / "installed").read_text().split())[name]
        for record in prefix.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            if str(file.relative_to(prefix)) in package["files"]:
                return package["version"]
    package = subprocess.check_output(["dpkg-query", "--search", file], text=True).split(": ")[0]
    version = subprocess.check_output(["dpkg-query", "--show", "-f=${source:Upstream-Version}", package], text=True)
    return re.match(r"[\d.]*\d", version)[0]


def used(build, names):
    files = dict(line.split(" ", 1) for line in (build / "libraries.txt").read_text().splitlines())
    assert set(files) == {*pinned("header_libraries"), *pinned("static_libraries")}
    return {name: version_of(name, Path(files[name])) for name in names}
