"""This build uses the pinned libraries. tests/packages holds the packages to the same pins."""

from pathlib import Path

import pytest
from library_versions import pinned, used


def test_the_header_libraries_are_the_pinned_ones(gpuvet):
    pins = pinned("header_libraries")
    assert used(gpuvet.build, pins) == pins


def test_the_static_libraries_are_the_pinned_ones(gpuvet):
    debian = Path("/etc/debian_version")
    is_debian_12 = debian.exists() and debian.read_text().startswith("12.")
    if not is_debian_12 or (gpuvet.root / ".deps/tools").read_text().strip() != "system":
        pytest.skip("only a build with Debian 12's own tools links Debian 12's static libraries")
    pins = pinned("static_libraries")
    assert used(gpuvet.build, pins) == pins
