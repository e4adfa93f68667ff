#!/bin/bash
# Another valid fix: keep every limit, size each one anew, and reload the pooler while it runs.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

sql 'ALTER ROLE shop CONNECTION LIMIT 18; ALTER DATABASE shop CONNECTION LIMIT 21'
sql 'ALTER SYSTEM SET max_connections = 26'
server systemctl restart postgresql@15-main
ssh node1-mgmt bash -es <<'REMOTE'
sed -i '/^shop *=/s/$/ pool_mode=transaction pool_size=14 reserve_pool=2/' /etc/pgbouncer/pgbouncer.ini
sed -Ei 's/^(max_user_connections) *=.*/\1 = 18/; s/^(max_client_conn) *=.*/\1 = 64/' /etc/pgbouncer/*.ini
REMOTE
console RELOAD
close_ticket
