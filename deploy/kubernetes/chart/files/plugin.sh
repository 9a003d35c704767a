#!/bin/sh
# For node-problem-detector: exit 0 is healthy, 1 is a problem, and any other is unknown.
# It reads the line that gpuvet left, as a slow start of the driver would outlast the plugin's time.
#   plugin.sh VERDICT_FILE MOST_MINUTES
if [ -z "$(find "$1" -mmin "-$2" 2>/dev/null)" ] || ! read -r status line <"$1"; then
  echo "gpuvet has given no verdict for $2 minutes"
  exit 3
fi
printf '%s\n' "$line"
case $status in
  0 | 1) exit "$status" ;;
  *) exit 3 ;;
esac
