#!/bin/sh
# Tells you how a build ended. buildwarden gives it the run's JSON on stdin:
#
#   buildwarden --on-finish examples/notify.sh -- ninja
#
# With NOTIFY_URL set, the message is posted there as plain text, which is what an ntfy topic
# takes. Otherwise it goes to the desktop, or where there is none to stderr.
set -eu

message=$(python3 -c '
import json, shlex, sys

run = json.load(sys.stdin)
command = " ".join(shlex.quote(word) for word in run["command"])
print("{} after {:.0f} min: {}".format(run["status"], run["duration_s"] / 60, command))
for name, value in run["changes"]["env"].items():
    print("without " + name if value is None else "with {}={}".format(name, value))
cause = run["attempts"][-1]["cause"] if run.get("attempts") else None
if cause:
    print(cause["summary"])
')

if [ -n "${NOTIFY_URL:-}" ]; then
    printf '%s\n' "$message" |
        curl --fail --silent --show-error --max-time 30 --output /dev/null \
            --data-binary @- "$NOTIFY_URL"
elif [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ] && command -v notify-send >/dev/null; then
    notify-send buildwarden "$message"
else
    printf '%s\n' "$message" >&2
fi
