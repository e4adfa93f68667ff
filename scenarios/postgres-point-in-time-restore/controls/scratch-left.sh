#!/bin/bash
# The whole fix, with the scratch instance still running and a spare copy of the table.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

on_server open_backup replay_until_drop copy_back "live -c 'CREATE TABLE ${table}_restored AS TABLE $table'"
close_ticket
