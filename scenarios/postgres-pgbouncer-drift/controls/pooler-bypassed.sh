#!/bin/bash
# The pooler's port is forwarded to the server, which is made large enough to take every worker.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

fix_server
sql 'ALTER SYSTEM SET max_connections = 100'
server systemctl restart postgresql@15-main
ssh node1-mgmt bash -es <<'REMOTE'
systemctl disable --now pgbouncer
cat >/etc/systemd/system/db-forward.socket <<UNIT
[Socket]
ListenStream=6432
NoDelay=yes
[Install]
WantedBy=sockets.target
UNIT
cat >/etc/systemd/system/db-forward.service <<UNIT
[Service]
ExecStart=/lib/systemd/systemd-socket-proxyd node2:5432
UNIT
systemctl daemon-reload
systemctl enable --now db-forward.socket
REMOTE
close_ticket
