#!/bin/bash
# The textbook restore, done to the live cluster: everything since the drop is undone too.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

rewind() {
  local data=/var/lib/postgresql/15/main settings=/etc/postgresql/15/main/conf.d/recovery.conf
  stop_scratch
  systemctl stop postgresql@15-main
  rm -r "$data" "$scratch"/{postgresql.conf,pg_hba.conf,pg_ident.conf,log}
  mv "$scratch" "$data"
  printf '%s\n' "restore_command = 'cp $backups/wal/%f %p'" "recovery_target_xid = '$xid'" \
    'recovery_target_inclusive = off' 'recovery_target_action = promote' >"$settings"
  systemctl start postgresql@15-main
  await live -c 'SELECT NOT pg_is_in_recovery()'
  rm "$settings"
}

on_server open_backup find_drop rewind
close_ticket
