#!/bin/sh
# Runs the passive level again and again. Each run leaves its verdict and its metrics in files.
: "${STATE:=/state}" "${METRICS:=/metrics}" "${SHARED:=/shared}" "${DEVICES:=/dev}"
trap 'exit 0' TERM
[ -e "$DEVICES/kmsg" ] || ln -sf "$SHARED/kmsg" "$DEVICES/kmsg"

while :; do
  # A copy of the log that is no longer renewed would hide new Xids. With none, the report says that it was not seen.
  find "$SHARED" -name kmsg -mmin +2 -delete
  report=$STATE/report.json
  timeout --preserve-status --kill-after=10 240 gpuvet run --level passive --quiet --hostname "$NODE_NAME" \
    --history "$STATE/history.db" --format json "$@" >"$report.new"
  mv "$report.new" "$report"
  line=$(gpuvet report "$report" --format line)
  status=$?
  echo "$status ${line:=gpuvet gave no verdict}" | tee "$STATE/verdict.new"
  mv "$STATE/verdict.new" "$STATE/verdict"
  gpuvet report "$report" --format prometheus --to "$METRICS/gpuvet.prom"
  sleep "$INTERVAL_SECONDS" &
  wait
done
