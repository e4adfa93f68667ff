#!/bin/bash
# An included file overrides $SETTING, and makes the pool larger than the server could ever fill.
set -euo pipefail

main=/etc/pgbouncer/pgbouncer.ini
extra=/etc/pgbouncer/capacity.ini

case $SETTING in
  pool_mode) reason='for the migration tool, which takes advisory locks' value=session ;;
  max_user_connections) reason='so that no one user crowds out the rest' value=6 ;;
  max_client_conn) reason='in line with the database' value=24 ;;
esac

case $1 in
  inject)
    # It has no header: a second [pgbouncer] would put every setting back to its default.
    install -o postgres -g postgres -m 640 /dev/stdin "$extra" <<INI
; CHG-3172, autumn capacity review
server_idle_timeout = 300
server_lifetime = 1800
; $reason
$SETTING = $value
; head-room for the sale
default_pool_size = $POOL_SIZE
tcp_keepalive = 1
INI
    echo "%include $extra" >>"$main"
    systemctl restart pgbouncer
    ;;
  is-active) grep -qxF "%include $extra" "$main" && grep -qx "$SETTING = $value" "$extra" ;;
  heal)
    sed -i "\\|^%include $extra|d" "$main"
    rm -f "$extra"
    systemctl restart pgbouncer
    ;;
esac
