#!/bin/bash
set -euo pipefail
mkdir -p /srv/status
echo "ok from $NODE_IP" >/srv/status/index.html
cat >/lib/systemd/system/status-page.service <<'UNIT'
[Service]
ExecStart=/usr/bin/python3 -m http.server --directory /srv/status 8080

[Install]
WantedBy=multi-user.target
UNIT
systemctl enable --now status-page
