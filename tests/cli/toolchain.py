"""Small real libraries, programs and toolkits, built with the C compiler. Their device code is synthetic."""

import shutil
import struct
import subprocess

import pytest


def fatbin(*images):
    """One container. An image is "90" or "90a" for a cubin, or ("90", 84) for PTX 8.4."""
    entries = b""
    for image in images:
        name, isa = (image, 0) if isinstance(image, str) else image
        flags = {"a": 0x100000, "f": 0x200000}.get(name[-1], 0)
        entries += struct.pack(
            "<HHIQIIHHI8xQ24x", 1 if isa else 2, 0x101, 64, 8, 0, 0, isa % 10, isa // 10, int(name.rstrip("af")), flags
        )
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def build(path, source, *flags, code=b"", section=".nv_fatbin"):
    if code:
        source += f'\n__attribute__((section("{section}"), used))'
        source += f"static const unsigned char code[] = {{{str(list(code))[1:-1]}}};"
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["cc", "-w", "-O1", "-xc", "-", "-xnone", "-o", path, "-Wl,--no-as-needed", *flags],
        input=source,
        text=True,
        check=True,
    )
    return path


def library(path, functions, *flags, source="", **code):
    """With the usual links, where its name has a full version."""
    stem, _, version = path.name.partition(".so")
    soname = f"{stem}.so.{version.split('.')[1]}" if version else path.name
    source += "".join(f"int {name}(void) {{ return 0; }}" for name in functions)
    build(path, source, "-shared", "-fPIC", f"-Wl,-soname,{soname}", *flags, **code)
    for link in {soname, f"{stem}.so"} - {path.name}:
        (path.parent / link).symlink_to(path.name)
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def nvcc(folder, release):
    """It fails the test that runs it."""
    write(
        folder / "nvcc", f"#!/bin/sh\ntouch {folder}/ran # Cuda compilation tools, release {release}, V{release}.76\n"
    ).chmod(0o755)
    return folder


def installer_tree(folder, version="10.3.2.106", functions=("curandA", "curandB"), images=("80", "90a", ("90", 81))):
    """As NVIDIA's installers are laid out."""
    target = folder / "builds/libcurand/targets/x86_64-linux"
    nodes = write(folder.parent / "nodes.map", "libcurand.so.10 { global: curand*; local: *; };")
    library(target / f"lib/libcurand.so.{version}", functions, f"-Wl,--version-script={nodes}", code=fatbin(*images))
    library(target / "lib/stubs/libcurand.so", functions)
    (folder / "builds/libcurand/lib64").symlink_to("targets/x86_64-linux/lib")
    parts = zip(("MAJOR", "MINOR", "PATCH", "BUILD"), version.split("."), strict=True)
    write(target / "include/curand.h", "".join(f"  #define CURAND_VER_{name} {value}\r\n" for name, value in parts))
    write(folder / "builds/cuda_nvcc/bin/nvcc", "x" * 100)
    write(folder / "builds/cuda_nvcc/bin/ptxas", "x" * 50)
    write(folder / "builds/NVIDIA-Linux-x86_64-530.30.02.run", "x" * 700)
    library(folder / "builds/nsight_compute/host/libcurand.so", ["bundled"])
    return folder


def makeself(tree, path, *flags):
    if not shutil.which("makeself"):
        pytest.skip("makeself is not installed")
    subprocess.run(
        ["makeself", "--quiet", *flags, tree, path, "label", f"touch {path}.ran"], check=True, capture_output=True
    )
    return path
