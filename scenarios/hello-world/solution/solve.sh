#!/bin/bash
set -euo pipefail

# The unit may be masked or merely disabled; this covers both.
if [[ $(systemctl is-enabled nginx) == masked ]]; then
  systemctl unmask nginx
fi
systemctl enable --now nginx.service
