#!/bin/bash
# The scratch instance has the live cluster's settings, and archives a timeline of its own.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

replay_and_archive() {
  replay_until_drop "include '/etc/postgresql/15/main/conf.d/archive.conf'"
  await restored -c 'SELECT archived_count > 0 FROM pg_stat_archiver'
}

on_server open_backup replay_and_archive copy_back remove_scratch
close_ticket
