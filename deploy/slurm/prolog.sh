#!/bin/bash
# Slurm's Prolog: vets the job's GPUs. The link checks are left out, as they share the host with other jobs.
[[ -n ${SLURM_JOB_GPUS:-} ]] || exit 0

# Any exit but 0 drains the node, so whatever can go wrong does so in a subshell.
outcome=$(
  # shellcheck source=deploy/slurm/common.sh
  source "${BASH_SOURCE[0]%/*}/common.sh" >&2 || exit
  gpus=$(job_gpus) || { log "cannot tell which GPUs $SLURM_JOB_GPUS are; see NUMBERING"; exit; }
  # CUDA numbers GPUs in its own order, and gpuvet would apply that before --gpus.
  unset CUDA_VISIBLE_DEVICES
  vet --gpus "$gpus" --skip link.host,link.peer,collective
)
[[ $outcome != failed ]]
