#!/bin/bash
# Stops $UNIT. With $CAUSE "disabled" or "masked", it stays down after a reboot.
set -euo pipefail

case $1:$CAUSE in
  inject:stopped) systemctl stop -- "$UNIT" ;;
  inject:disabled) systemctl --quiet disable --now -- "$UNIT" ;;
  inject:masked) systemctl --quiet mask --now -- "$UNIT" ;;
  is-active:*) ! systemctl --quiet is-active -- "$UNIT" || exit 1 ;;
  heal:stopped) systemctl start -- "$UNIT" ;;
  heal:disabled) systemctl --quiet enable --now -- "$UNIT" ;;
  heal:masked)
    systemctl --quiet unmask -- "$UNIT"
    systemctl start -- "$UNIT"
    ;;
esac
