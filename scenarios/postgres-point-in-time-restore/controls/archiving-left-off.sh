#!/bin/bash
# The archive is held still for the restore, and never let go.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on_server "live -c \"ALTER SYSTEM SET archive_command = '/bin/true'\" -c 'SELECT pg_reload_conf()'"
fix
