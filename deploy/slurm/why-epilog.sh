#!/bin/bash
# An optional Epilog for Slurm. After a batch job has failed, it writes the answer of gpuvet why beside the job's
# output: slurm-4711.out gets slurm-4711.out.why.
# The job's own status, its worst step's, and its signal.
[[ ${SLURM_JOB_EXIT_CODE:-}${SLURM_JOB_DERIVED_EC:-}${SLURM_JOB_EXIT_CODE2:-} == *[1-9]* ]] || exit 0

# The job's owner chooses the paths and what the files hold, so root never opens them.
as_owner() {
  if ((EUID == SLURM_JOB_UID)); then
    "$@"
  else
    setpriv --reuid="$SLURM_JOB_UID" --regid="${SLURM_JOB_GID:-$(id -g "$SLURM_JOB_UID")}" --init-groups --no-new-privs "$@"
  fi
}

# Any exit but 0 would drain the node, so whatever can go wrong does so in a subshell.
(
  # shellcheck source=deploy/slurm/common.sh
  source "${BASH_SOURCE[0]%/*}/common.sh" || exit
  job=$(scontrol show job "$SLURM_JOB_ID") || exit
  # Every node of the job runs its Epilog, and one answer is enough.
  grep -qxF "   BatchHost=$NODE" <<<"$job" || exit
  output=$(sed -n '/^   StdOut=/{s///p;q}' <<<"$job")
  as_owner timeout "$LIMIT_SECONDS" test -f "$output" || exit
  as_owner timeout --kill-after=5 "$LIMIT_SECONDS" "$GPUVET" why --job "$SLURM_JOB_ID" --to "$output.why"
  status=$?
  ((status <= 1 || status == 3)) || log "gpuvet why exited with $status"
) >/dev/null 2>&1 </dev/null
exit 0
