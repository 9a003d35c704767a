# shellcheck shell=bash
# Shared by the scripts beside it. A file gpuvet.conf in this folder overrides the settings.

export PATH=/usr/local/bin:/usr/bin:/bin # Slurm sets none
GPUVET=gpuvet
FLAGS=()
NODE=${SLURMD_NODENAME:-${HOSTNAME%%.*}}
NUMBERING=pci
DRIVER_GPUS=/proc/driver/nvidia/gpus
# Slurm kills a health check after 60 s.
LIMIT_SECONDS=45
# The driver's start gets three times this, which is enough with no persistence daemon, and ends within the limit.
TIMEOUT=13s
# Where this folder exists, it holds the node's history. retest.sh needs it.
STATE=/var/lib/gpuvet
# NVSentinel's circuit breaker stops at half of the nodes too.
MOST_DRAINED_PERCENT=50
# shellcheck disable=SC2034 # retest.sh reads these
{
  RETEST=(--level burn --duration 10m)
  RETEST_LIMIT_SECONDS=3600
  RESUME_ON_WARNING=no
  MAY_RESET_GPUS=no
  MAY_REBOOT=no
  BOOT_ID=/proc/sys/kernel/random/boot_id
}

settings=${BASH_SOURCE[0]%/*}/gpuvet.conf
# shellcheck source=/dev/null
[[ ! -e $settings ]] || source "$settings" || return

HISTORY=()
[[ ! -d $STATE ]] || HISTORY=(--history "$STATE/history.db")

# shellcheck source=deploy/slurm/drain.sh
source "${BASH_SOURCE[0]%/*}/drain.sh" || return

log() { logger -t gpuvet -- "${SLURM_JOB_ID:+job $SLURM_JOB_ID: }$1"; }

# Prints the job's GPUs as --gpus takes them.
job_gpus() {
  # With MIG, Slurm's indices count instances, and only this variable says which they are.
  if [[ ${CUDA_VISIBLE_DEVICES:-} =~ ^(GPU|MIG)- ]]; then
    echo "$CUDA_VISIBLE_DEVICES"
  elif [[ $NUMBERING == pci ]]; then
    echo "$SLURM_JOB_GPUS"
  elif [[ $NUMBERING == minor ]]; then
    local IFS=, minor file addresses=()
    for minor in $SLURM_JOB_GPUS; do
      file=$(grep -lxE "Device Minor:\s+$minor" "$DRIVER_GPUS"/*/information) || return
      file=${file%/*}
      addresses+=("${file##*/}")
    done
    echo "${addresses[*]}"
  else
    return 1
  fi
}

# Runs gpuvet with these flags. Where the node fails and may be drained, drains it and prints "failed".
vet() {
  local errors text line='' status=
  # A full temporary folder must not keep a broken node in service, so only the error messages go there.
  errors=$(mktemp 2>/dev/null) || errors=/dev/null
  # It reads up to the exit status and no further: a process that is stuck in the driver may hold the pipe open for ever.
  while [[ -z $status ]] && read -r text; do
    if [[ $text =~ ^exit\ ([0-9]+)$ ]]; then status=${BASH_REMATCH[1]}; else line=${line:-$text}; fi
  done < <(
    timeout --preserve-status --kill-after=5 "$LIMIT_SECONDS" "$GPUVET" run --timeout "$TIMEOUT" "$@" "${HISTORY[@]}" "${FLAGS[@]}" \
      --format brief 2>"$errors"
    printf '\nexit %d\n' $?
  )
  [[ $line == PASS* ]] || log "exit $status: ${line:-$(head -n 1 "$errors")}"
  [[ $errors == /dev/null ]] || rm -f "$errors"
  # A wrapper that breaks can exit with 1 too, but it gives no verdict.
  if ((status == 1)) && [[ $line =~ ^(FAIL|WARN) ]]; then
    drain "$line" >&2 && echo failed
  fi
}

# The quick level on the job's GPUs. The link checks are left out, as they share the host with other jobs.
vet_job_gpus() {
  local gpus
  gpus=$(job_gpus) || { log "cannot tell which GPUs $SLURM_JOB_GPUS are; see NUMBERING" && return; }
  # CUDA numbers GPUs in its own order, and gpuvet would apply that before --gpus.
  (unset CUDA_VISIBLE_DEVICES && vet --gpus "$gpus" --skip link.host,link.peer,collective)
}
