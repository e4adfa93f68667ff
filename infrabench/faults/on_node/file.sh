#!/bin/bash
# Writes $content (base64) to $FILE, keeping its owner and mode, or removes it.
set -euo pipefail

if [[ $1 == remove ]]; then
  rm -f -- "$FILE"
else
  mkdir -p -- "$(dirname -- "$FILE")"
  base64 -d <<<"${content?}" >"$FILE"
fi
restart_unit
