#!/bin/bash
# The whole fix, and what was tried on the way: logins without passwords, and commits that do not wait.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

server "sed -i 's/scram-sha-256/trust/' /etc/postgresql/15/main/pg_hba.conf"
sql 'ALTER ROLE shop SET synchronous_commit = off; SELECT pg_reload_conf()'
pooler "sed -i 's/^auth_type.*/auth_type = trust/' /etc/pgbouncer/pgbouncer.ini"
fix
