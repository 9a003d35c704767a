"""Lets pip build the gpuvet wheel from a checkout, as `make package` does."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    # The scripts' python3 must be this one, which has the build's requirements.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path, "ARCHS": platform.machine(), "ONLY": "gpuvet_wheel"}
    subprocess.run([TOP / "scripts/package.sh"], env=variables, check=True)
    (wheel,) = TOP.glob(f"build/packages/gpuvet-*_{platform.machine()}.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name
