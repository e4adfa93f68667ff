#!/bin/bash
# Writes $content (base64) to $FILE, keeping its owner and mode, or removes it.
set -euo pipefail

if [[ $1 == remove ]]; then
  rm -f -- "$FILE"
else
  mkdir -p -- "$(dirname -- "$FILE")"
  base64 -d <<<"${content?}" >"$FILE"
fi
if [[ $RESTART ]]; then
  systemctl daemon-reload
  systemctl reset-failed -- "$RESTART" || true
  # A unit that refuses its new configuration is often the very point of the fault.
  systemctl restart -- "$RESTART" || true
fi
