#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

pooler() { ssh -n node1-mgmt "$@"; }
server() { ssh -n node2-mgmt "$@"; }
sql() { ssh node2-mgmt 'cd / && runuser -u postgres -- psql -XAtq -v ON_ERROR_STOP=1' <<<"$1"; }
console() { ssh node1-mgmt 'cd / && runuser -u postgres -- psql -XAtq -p 6432 -U pgbouncer pgbouncer' <<<"$1"; }

# Takes the settings that match the pattern out of every file that pgbouncer.ini includes.
drop_overrides() {
  local file
  for file in $(pooler "sed -n 's/^%include //p' /etc/pgbouncer/pgbouncer.ini"); do
    pooler "sed -Ei '/^($1) *=/d' $file"
  done
  pooler systemctl restart pgbouncer
}

fix_pooler() {
  drop_overrides 'pool_mode|max_user_connections|max_client_conn|default_pool_size'
}

fix_server() {
  sql 'ALTER ROLE shop CONNECTION LIMIT -1; ALTER DATABASE shop CONNECTION LIMIT -1'
  if [[ $(sql "SELECT sourcefile FROM pg_settings WHERE name = 'max_connections'") == *.auto.conf ]]; then
    sql 'ALTER SYSTEM RESET max_connections'
    server systemctl restart postgresql@15-main
  fi
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "CHG-3172 and a connection limit on the server each left checkout too few connections. Undid both."
}

fix() {
  fix_server
  fix_pooler
  close_ticket
}

(return 0 2>/dev/null) || fix
