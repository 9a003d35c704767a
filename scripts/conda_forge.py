"""Installs packages of conda-forge on a machine that has no conda.

usage: python3 scripts/conda_forge.py FOLDER PLATFORM [--no-deps] PACKAGE...
"""

import asyncio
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


if __name__ == "__main__":
    try:
        asyncio.run(create(sys.argv[1], sys.argv[2], sys.argv[3:]))
    except Exception as error:  # rattler's have no base class of their own
        sys.exit(f"conda-forge: {error}")
