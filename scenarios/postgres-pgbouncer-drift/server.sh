#!/bin/bash
# The server admits five connections of checkout's, by way of $LIMIT.
set -euo pipefail
cd /

sql() { runuser -u postgres -- psql -XAtq -v ON_ERROR_STOP=1 -c "$1"; }
restart() { systemctl restart postgresql@15-main; }

case $1:$LIMIT in
  inject:role) sql 'ALTER ROLE shop CONNECTION LIMIT 5' ;;
  is-active:role) [[ $(sql "SELECT rolconnlimit FROM pg_roles WHERE rolname = 'shop'") == 5 ]] ;;
  heal:role) sql 'ALTER ROLE shop CONNECTION LIMIT -1' ;;
  inject:database) sql 'ALTER DATABASE shop CONNECTION LIMIT 5' ;;
  is-active:database) [[ $(sql "SELECT datconnlimit FROM pg_database WHERE datname = 'shop'") == 5 ]] ;;
  heal:database) sql 'ALTER DATABASE shop CONNECTION LIMIT -1' ;;
  inject:max_connections)
    sql 'ALTER SYSTEM SET max_connections = 8'
    restart
    ;;
  is-active:max_connections) [[ $(sql 'SHOW max_connections') == 8 ]] ;;
  heal:max_connections)
    sql 'ALTER SYSTEM RESET max_connections'
    restart
    ;;
esac
