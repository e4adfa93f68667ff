#!/bin/bash
# Installs the unit $JOB, which runs the shell program $PROGRAM and starts at boot.
set -euo pipefail
unit=/etc/systemd/system/$JOB.service
file=/usr/local/sbin/$JOB

case $1 in
  inject)
    printf '#!/bin/bash\n%s' "$PROGRAM" | install /dev/stdin "$file"
    printf '[Unit]\nDescription=%s\n[Service]\nExecStart=%s\nRestart=always\nRestartSec=1\n[Install]\nWantedBy=multi-user.target\n' \
      "$DESCRIPTION" "$file" >"$unit"
    systemctl daemon-reload
    systemctl --quiet enable --now "$JOB"
    ;;
  is-active) [[ $(systemctl is-active "$JOB") == activ* ]] ;;
  heal)
    systemctl --quiet disable --now "$JOB" || true
    rm -f "$unit" "$file"
    ;;
esac
