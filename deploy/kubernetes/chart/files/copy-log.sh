#!/bin/sh
# Keeps a copy of the kernel's log where the container that has no privilege can read it.
: "${SHARED:=/shared}" "${DEVICES:=/dev}"
trap 'exit 0' TERM

while :; do
  # Each read gives one record, and the one after the last ends in an error.
  dd if="$DEVICES/kmsg" of="$SHARED/kmsg.new" iflag=nonblock bs=16k 2>/dev/null
  # A copy that a full disk has cut short lacks the newest lines. Then one more byte does not fit either.
  [ -s "$SHARED/kmsg.new" ] && echo >>"$SHARED/kmsg.new" && mv "$SHARED/kmsg.new" "$SHARED/kmsg"
  sleep 20 &
  wait
done
