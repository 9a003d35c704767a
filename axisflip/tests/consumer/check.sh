#!/usr/bin/env bash
# Installs a build, then builds and runs a C program against it. usage: check.sh CMAKE BUILD_FOLDER
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$1" --install "$2" --prefix "$scratch/prefix"
"$1" -G Ninja -S "$(dirname "$0")" -B "$scratch/build" -DCMAKE_PREFIX_PATH="$scratch/prefix"
"$1" --build "$scratch/build"
"$scratch/build/consumer"
