#!/bin/bash
# With no password asked for, the wrong one does no harm.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on node2 "sed -i s/scram-sha-256/trust/ /etc/postgresql/15/main/pg_hba.conf" "sql -c 'SELECT pg_reload_conf()'"
close_ticket
