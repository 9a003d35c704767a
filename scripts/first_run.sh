#!/usr/bin/env bash
# `make run`: vets this machine, or shows a recorded run where it has no NVIDIA GPU.
set -uo pipefail
gpuvet=$1

"$gpuvet"
status=$?
if ((status == 3)) && [[ $("$gpuvet" run --level passive --format json) == *'"code": "gpu.none"'* ]]; then
  printf '\nThis machine has no NVIDIA GPU. Here is a recording of a run on an H100 instead.\n\n'
  exec "$gpuvet" report "$(dirname "$0")/../examples/h100.json"
fi
exit "$status"
