#!/bin/bash
# Installs (inject) or removes (heal) the program $CLIENT under each name in $COMMANDS.
set -euo pipefail

for name in $COMMANDS; do
  case $1 in
    inject) printf %s "$CLIENT" | install -D -m 755 /dev/stdin "/usr/local/bin/$name" ;;
    heal) rm -f "/usr/local/bin/$name" ;;
  esac
done
