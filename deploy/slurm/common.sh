# shellcheck shell=bash
# Shared by the scripts beside it. A file gpuvet.conf in this folder overrides the settings.

export PATH=/usr/local/bin:/usr/bin:/bin # Slurm sets none
GPUVET=gpuvet
FLAGS=()
NODE=${SLURMD_NODENAME:-${HOSTNAME%%.*}}
NUMBERING=auto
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
# shellcheck source=deploy/slurm/job-gpus.sh
source "${BASH_SOURCE[0]%/*}/job-gpus.sh" || return

log() { logger -t gpuvet -- "${SLURM_JOB_ID:+job $SLURM_JOB_ID: }$1"; }

# Runs gpuvet with these flags. Prints its report, and then a line such as "exit 0".
run_json() {
  # It reads up to the exit status and no further: a process that is stuck in the driver may hold the pipe open for ever.
  sed '/^exit [0-9]*$/q' < <(
    # CUDA numbers GPUs in its own order, and gpuvet would apply that before --gpus.
    unset CUDA_VISIBLE_DEVICES
    timeout --preserve-status --kill-after=5 "$LIMIT_SECONDS" "$GPUVET" run --timeout "$TIMEOUT" "$@" "${FLAGS[@]}" --format json
    printf '\nexit %d\n' $?
  )
}

# Prints the report in $1, which run_json gave, in the format $2.
show() { printf '%s\n' "$1" | sed '$d' | "$GPUVET" report - --format "$2" 2>/dev/null; }

# Runs gpuvet with these flags. Where the node fails and may be drained, drains it and prints "failed".
vet() {
  local errors report line status
  # A full temporary folder must not keep a broken node in service, so only the error messages go there.
  errors=$(mktemp 2>/dev/null) || errors=/dev/null
  report=$(run_json "$@" "${HISTORY[@]}" 2>"$errors")
  status=$(printf '%s\n' "$report" | tail -n 1)
  line=$(show "$report" brief)
  [[ $line == PASS && $status == 'exit 0' ]] || log "$status: ${line:-$(head -n 1 "$errors")}"
  [[ $errors == /dev/null ]] || rm -f "$errors"
  # A wrapper that breaks can exit with 1 too, but it gives no verdict.
  [[ $status == 'exit 1' && $line =~ ^(FAIL|WARN) ]] || return 0
  # The line names only one finding, and the metrics list them all.
  if corrupts_data "$line" "$(show "$report" prometheus)"; then
    drain_past_limit "$line" >&2
  else
    drain "$line" >&2 || return 0
  fi
  echo failed
}
