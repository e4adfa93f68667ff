#!/bin/bash
# The error goes away once there is a table of that name.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on_server open_backup 'copy_back --schema-only' remove_scratch
close_ticket
