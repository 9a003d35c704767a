#!/usr/bin/env bash
# `make package`: leaves wheels, tarballs, .debs, .rpms and their checksums in build/packages.
# ARCHS names the architectures. PORTABLE=0 gives a tarball and a .deb from this machine's own compilers.
set -euo pipefail
cd "$(dirname "$0")/.."
readonly out=build/packages

if [[ ${PORTABLE:-1} == 0 ]]; then
  scripts/setup.sh build mpi
  cmake --preset package
  cmake --build build-package
  cpack --config build-package/CPackConfig.cmake -G 'TGZ;DEB' -B "$out"
else
  read -ra architectures <<<"${ARCHS:-$([[ $(uname -m) == x86_64 ]] && echo x86_64) aarch64}"
  # The program for this machine writes the manual of the one for Arm.
  [[ ${architectures[0]} == "$(uname -m)" ]] || { echo "package: ARCHS must start with $(uname -m)" >&2 && exit 2; }
  scripts/setup.sh packaging "${architectures[@]}"
  unset PYTHONPATH
  PATH=$PWD/.deps/toolchain/bin:$PATH:$PWD/.deps/rpm/bin
  mkdir -p "$out"
  for arch in "${architectures[@]}"; do
    cmake --preset portable -B "build-portable-$arch" "-DGPUVET_PACKAGE_ARCH=$arch"
    cmake --build "build-portable-$arch" --parallel "$(nproc)" --target "${ONLY:-all}"
    for wheel in "build-portable-$arch/wheels/${ONLY:+gpuvet-}"*; do python3 -m wheel pack --dest-dir "$out" "$wheel"; done
    [[ -n ${ONLY:-} ]] || cpack --config "build-portable-$arch/CPackConfig.cmake" -B "$out"
  done
fi
cd "$out"
rm -rf _CPack_Packages
shopt -s nullglob
sha256sum -- gpuvet* axisflip* >SHA256SUMS
