#!/bin/bash
# Every row, but no index, key or grant.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on_server open_backup replay_until_drop 'copy_back --section=pre-data --section=data --no-privileges' remove_scratch
close_ticket
