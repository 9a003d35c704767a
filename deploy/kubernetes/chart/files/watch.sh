#!/bin/sh
# Runs the passive level again and again. Each run leaves its verdict and its metrics in files.
: "${STATE:=/state}" "${METRICS:=/metrics}" "${SHARED:=/shared}" "${DEVICES:=/dev}"
trap 'exit 0' TERM
[ -e "$DEVICES/kmsg" ] || ln -sf "$SHARED/kmsg" "$DEVICES/kmsg"

# Replaces the file $1 with the text $2. The old file must never stand for this run, so on a full disk it is removed,
# which may make room for the new one.
publish() {
  for _ in 1 2; do
    printf '%s\n' "$2" >"$1.new" && mv "$1.new" "$1" && return
    rm -f "$1" "$1.new"
  done
  echo "$1 could not be written" >&2
}

while :; do
  # A copy of the log that is no longer renewed would hide new Xids. With none, the report says that it was not seen.
  find "$SHARED" -name kmsg -mmin +2 -delete
  # The report stays in memory, so that the verdict needs no disk.
  report=$(timeout --preserve-status --kill-after=10 240 gpuvet run --level passive --quiet --hostname "$NODE_NAME" \
    --history "$STATE/history.db" --format json "$@")
  line=$(printf '%s\n' "$report" | gpuvet report - --format line)
  verdict="$? ${line:-gpuvet gave no verdict}"
  printf '%s\n' "$verdict"
  publish "$STATE/verdict" "$verdict"
  publish "$STATE/report.json" "$report"
  publish "$METRICS/gpuvet.prom" "$(printf '%s\n' "$report" | gpuvet report - --format prometheus)"
  sleep "$INTERVAL_SECONDS" &
  wait
done
