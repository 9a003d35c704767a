#!/usr/bin/env bash
# Runs a command with the tools that scripts/setup.sh chose, as in: scripts/tools.sh cmake --build build
set -eu
top=$(cd "$(dirname "$0")/.." && pwd)
if [[ ${TOOLS:-$(cat "$top/.deps/tools" 2>/dev/null)} == own ]]; then
  export PATH=$top/.deps/toolchain/bin:$PATH:$top/.deps/mpi/bin:$top/.deps/testing/bin
  export CMAKE_TOOLCHAIN_FILE=$top/cmake/toolchain.cmake
fi
exec "$@"
