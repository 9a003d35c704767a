#!/bin/bash
# Slurm's Epilog: the passive level after each job that had GPUs, and the quick level on them where it failed.
[[ -n ${SLURM_JOB_GPUS:-} ]] || exit 0

# Any exit but 0 would drain the node past the limit, so whatever can go wrong does so in a subshell.
(
  # shellcheck source=deploy/slurm/common.sh
  source "${BASH_SOURCE[0]%/*}/common.sh" || exit
  [[ $(vet --level passive) != failed ]] || exit
  # The job's own status, its worst step's, and its signal.
  [[ ${SLURM_JOB_EXIT_CODE:-}${SLURM_JOB_DERIVED_EC:-}${SLURM_JOB_EXIT_CODE2:-} != *[1-9]* ]] || vet_job_gpus
) >/dev/null
exit 0
