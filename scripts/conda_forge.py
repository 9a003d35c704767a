"""Installs packages of conda-forge on a machine that has no conda.

usage: python3 scripts/conda_forge.py FOLDER PLATFORM [--no-deps] PACKAGE...
"""

import asyncio
import os
import sys

import rattler

CHANNELS = ["conda-forge"]


async def create(folder: str, platform: str, packages: list[str]) -> None:
    if packages[0] == "--no-deps":
        query = rattler.Gateway().query
        found = [(await query(CHANNELS, [platform], [one], recursive=False))[0] for one in packages[1:]]
        records = [max(builds, key=lambda build: (build.version, build.build_number)) for builds in found]
    else:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(CHANNELS, packages, platforms=[platform, "noarch"], virtual_packages=machine)
    await rattler.install(records, folder, show_progress=sys.stderr.isatty())


def main() -> int:
    try:
        asyncio.run(create(sys.argv[1], sys.argv[2], sys.argv[3:]))
    except Exception as error:  # rattler's have no base class of their own
        print(f"conda-forge: {error}", file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # Skips Python's shutdown, in which rattler's threads can crash it: PyO3/pyo3-async-runtimes, issue 40.
    os._exit(main())
