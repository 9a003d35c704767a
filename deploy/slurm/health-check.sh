#!/bin/bash
# Slurm's HealthCheckProgram. The passive level opens no CUDA context, so it is safe beside running jobs.

# shellcheck source=deploy/slurm/common.sh
source "${BASH_SOURCE[0]%/*}/common.sh" || exit 0
vet --level passive >/dev/null
exit 0
