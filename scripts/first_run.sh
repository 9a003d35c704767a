#!/usr/bin/env bash
# `make run`: builds the program alone, for this machine's GPUs, and vets the machine. With no GPU it shows a recording.
set -euo pipefail
cd "$(dirname "$0")/.."

# A GPU that nvcc does not know, or that nvidia-smi cannot name, gets PTX.
nvcc=${CUDACXX:-$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc)}
architectures=$({ timeout 20 nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } | tr -d . | sort -u |
  while read -r capability; do
    if grep -qx "sm_$capability" <("$nvcc" --list-gpu-code); then echo "$capability-real"; else echo 75-virtual; fi
  done | sort -u | paste -sd';')
cmake --preset run --log-level WARNING "-DCMAKE_CUDA_ARCHITECTURES=${CUDAARCHS:-${architectures:-75-virtual}}" >/dev/null
cmake --build build-run --target gpuvet --parallel "$(nproc)"
gpuvet=build-run/bin/gpuvet
# Until `make` builds it for every GPU.
[[ -e build/bin/gpuvet ]] || { mkdir -p build/bin && ln -sf "../../$gpuvet" build/bin/gpuvet; }

status=0
"$gpuvet" || status=$?
if ((status == 3)) && [[ $("$gpuvet" run --level passive --format json) == *'"code": "gpu.none"'* ]]; then
  printf '\nThis machine has no NVIDIA GPU. Here is a recording of a run on an H100 instead.\n\n'
  exec "$gpuvet" report examples/h100.json
fi
exit "$status"
