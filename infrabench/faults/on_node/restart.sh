#!/bin/bash
# This file is put in front of each bundled script.
restart_unit() {
  [[ ${RESTART:-} ]] || return 0
  systemctl daemon-reload
  systemctl reset-failed -- "$RESTART" || true
  # The restart may fail: many faults are meant to make a unit reject its configuration.
  systemctl restart -- "$RESTART" || true
}
