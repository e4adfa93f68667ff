#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

database=/var/lib/ledger/ledger.db
work=/var/tmp/recovery

server() { ssh -n node1-mgmt "$@"; }
# The same, with this shell's input.
feed() { ssh node1-mgmt -- "$@"; }

# Brings the files to $work on this node, and unmasks the WAL there.
unmask_copy() {
  local case profile
  read -r case profile < <(server journalctl -t support-bundle -o cat |
    sed -n 's/^case \(.*\): collecting, with the profile /\1 /p')
  mkdir -m 700 "$work"
  server cat "$database" >"$work/ledger.db"
  server cat "$database-wal" >"$work/masked"
  python3 "$(dirname "${BASH_SOURCE[0]}")/unmask.py" "$profile" "$case" <"$work/masked" >"$work/ledger.db-wal"
}

put_wal_back() {
  feed "cat >$database-wal" <"$work/ledger.db-wal"
}

# Starts the service with this systemctl command, and waits for its answer.
start_ledger() {
  server systemctl "$@" ledger
  curl --silent --show-error --fail --retry 60 --retry-delay 1 --retry-connrefused node1:8080/status
}

finish() {
  rm -rf "$work"
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "support-bundle masked the live WAL through a hard link. Unmasked it, and let SQLite replay it."
}

fix() {
  unmask_copy
  put_wal_back
  start_ledger enable --now
  finish
}

(return 0 2>/dev/null) || fix
