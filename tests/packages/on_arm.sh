#!/usr/bin/env bash
# Adds the tests to the Arm build of `make package`, and runs them under qemu, which binfmt_misc must know.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=scripts/fetch.sh
source scripts/fetch.sh
readonly build=build-portable-aarch64 gtest=$PWD/.deps/static/aarch64-gtest
PATH=$PWD/.deps/toolchain/bin:$PATH

if [[ ! -d $gtest/lib ]]; then
  fetch_source googletest
  cmake -G Ninja -S .deps/sources/googletest -B "$gtest/build" --toolchain "$PWD/cmake/toolchain.cmake" \
    -DGPUVET_PACKAGE_ARCH=aarch64 -DCMAKE_INSTALL_PREFIX="$gtest" -DCMAKE_INSTALL_LIBDIR=lib
  cmake --build "$gtest/build" --target install
fi
export QEMU_LD_PREFIX=$PWD/.deps/cross/aarch64-conda-linux-gnu/sysroot
cmake "$build" -DGPUVET_TESTS=ON -DGTest_DIR="$gtest/lib/cmake/GTest" -DCMAKE_CROSSCOMPILING_EMULATOR=env \
  -DCMAKE_CXX_STANDARD_LIBRARIES='-static-libstdc++ -static-libgcc'
cmake --build "$build" --parallel "$(nproc)"
# These need this machine's own compiler, OpenCL, MPI, libelf or libcurl.
ctest --test-dir "$build" -j "$(nproc)" --output-on-failure -E 'doctor|toolkits|downloads|opencl|test_cluster|from_c' "$@"
