#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

PATH=/usr/lib/postgresql/15/bin:$PATH
backups=/var/backups/postgresql
scratch=/var/tmp/restore
ticket=$(ticket list | awk '$2 == "open" { print $1 }')
table=$(ticket show "$ticket" | sed -n 's/.*relation "\(.*\)" does not exist.*/\1/p')

# Runs these steps as root on the database server.
on_server() {
  {
    echo 'set -euo pipefail; cd /'
    declare -p PATH backups scratch table
    declare -f
    echo '{'
    printf '%s\n' "$@"
    echo '} </dev/null'
  } | ssh node1-mgmt bash
}

pg() { runuser -u postgres -- "$@"; }
live() { pg psql -XAtq -v ON_ERROR_STOP=1 -d shop "$@"; }
restored() { live -h "$scratch" "$@"; }

await() {
  local began=$SECONDS
  until [[ $("$@") == t ]]; do
    ((SECONDS - began < 300))
    sleep 0.2
  done
}

# Starts the scratch instance, with these settings on top of its own.
start_scratch() {
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$scratch'" 'shared_buffers = 16MB' \
    'fsync = off' "restore_command = 'cp $backups/wal/%f %p'" "$@" >"$scratch/postgresql.conf"
  echo 'local all postgres peer' >"$scratch/pg_hba.conf"
  touch "$scratch/recovery.signal" "$scratch/pg_ident.conf"
  chown -R postgres: "$scratch"
  chmod 700 "$scratch"
  pg pg_ctl --silent --timeout=300 -D "$scratch" -l "$scratch/log" start || { cat "$scratch/log" && false; }
}

stop_scratch() { pg pg_ctl --silent --timeout=300 -D "$scratch" stop; }

remove_scratch() {
  stop_scratch
  rm -r "$scratch"
}

# Opens the newest base backup that still has the table, paused at the backup's own end.
open_backup() {
  local backup
  for backup in $(printf '%s\n' "$backups"/base/* | sort -r); do
    cp -a "$backup" "$scratch"
    start_scratch 'recovery_target = immediate'
    [[ $(restored -c "SELECT to_regclass('$table')") ]] && return
    remove_scratch
  done
  return 1
}

# Sets $xid and $lsn, of the commit that removed the table's file. The server's log may not show it.
find_drop() {
  local file segments=("$backups"/wal/????????????????????????)
  file=$(restored -c "SELECT pg_relation_filepath('$table')")
  read -r xid lsn < <(pg_waldump --rmgr=Transaction "${segments[0]}" "${segments[-1]}" |
    sed -En "\\|COMMIT.* rels:[^;]* ${file}[ ;]|s|.* tx: *([0-9]+), lsn: ([^,]+),.*|\\1 \\2|p")
  echo "$table was dropped by transaction $xid, at $lsn"
}

# Promotes it: paused just short of the commit, it would still hold the drop's lock on the table.
replay_to() {
  stop_scratch
  start_scratch 'recovery_target_inclusive = off' 'recovery_target_action = promote' "$@"
  await restored -c 'SELECT NOT pg_is_in_recovery()'
}

replay_until_drop() {
  find_drop
  replay_to "recovery_target_xid = '$xid'" "$@"
}

# Copies the table and the views that fell with it. Options go to pg_dump.
copy_back() {
  local views
  mapfile -t views < <(restored -c "SELECT DISTINCT '--table=' || ev_class::regclass
    FROM pg_depend JOIN pg_rewrite ON objid = pg_rewrite.oid WHERE refobjid = '$table'::regclass")
  pg pg_dump -h "$scratch" --table="$table" "${views[@]}" "$@" shop | live --single-transaction --file=-
}

close_ticket() {
  ticket close "$ticket" "$table was dropped with its view. Restored both as of that moment, by way of a scratch instance."
}

fix() {
  on_server open_backup replay_until_drop copy_back remove_scratch
  close_ticket
}

(return 0 2>/dev/null) || fix
