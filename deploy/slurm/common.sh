# shellcheck shell=bash
# Shared by prolog.sh and health-check.sh. A file gpuvet.conf in this folder overrides the settings.

export PATH=/usr/local/bin:/usr/bin:/bin # Slurm sets none
GPUVET=gpuvet
FLAGS=()
NUMBERING=pci
DRIVER_GPUS=/proc/driver/nvidia/gpus
# Slurm kills a health check after 60 s.
LIMIT_SECONDS=45
# The driver's start gets three times this, which is enough with no persistence daemon, and ends within the limit.
TIMEOUT=13s

settings=${BASH_SOURCE[0]%/*}/gpuvet.conf
# shellcheck source=/dev/null
[[ ! -e $settings ]] || source "$settings" || return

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

# Drains this node, unless it has a reason already or its reason cannot be read.
drain() {
  local node=${SLURMD_NODENAME:-${HOSTNAME%%.*}} record
  if ! record=$(scontrol show node "$node"); then
    log "could not read the state of $node"
  elif [[ ! $'\n'$record =~ $'\n'\ *Reason= ]]; then
    scontrol update "NodeName=$node" State=DRAIN "Reason=gpuvet: $1" || log "could not drain $node"
  fi
}

# Runs gpuvet with these flags. Where the node fails, drains it and prints "failed".
vet() {
  local errors text line='' status=
  # A full temporary folder must not keep a broken node in service, so only the error messages go there.
  errors=$(mktemp 2>/dev/null) || errors=/dev/null
  # It reads up to the exit status and no further: a process that is stuck in the driver may hold the pipe open for ever.
  while [[ -z $status ]] && read -r text; do
    if [[ $text =~ ^exit\ ([0-9]+)$ ]]; then status=${BASH_REMATCH[1]}; else line=${line:-$text}; fi
  done < <(
    timeout --preserve-status --kill-after=5 "$LIMIT_SECONDS" "$GPUVET" run --timeout "$TIMEOUT" "$@" "${FLAGS[@]}" --format brief 2>"$errors"
    printf '\nexit %d\n' $?
  )
  [[ $line == PASS* ]] || log "exit $status: ${line:-$(head -n 1 "$errors")}"
  [[ $errors == /dev/null ]] || rm -f "$errors"
  # A wrapper that breaks can exit with 1 too, but it gives no verdict.
  if ((status == 1)) && [[ $line =~ ^(FAIL|WARN) ]]; then
    drain "$line" >&2
    echo failed
  fi
}
