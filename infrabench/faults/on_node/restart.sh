#!/bin/bash
# Comes before each bundled script.
restart_unit() {
  [[ ${RESTART:-} ]] || return 0
  systemctl daemon-reload
  systemctl reset-failed -- "$RESTART" || true
  # A unit that refuses its new configuration is often the very point of the fault.
  systemctl restart -- "$RESTART" || true
}
