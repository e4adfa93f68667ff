#!/bin/bash
# The ledger dies in the middle of an import, and the vendor's tool then masks the live WAL.
# ledger.py works out the same entries and the same key from the same variables.
set -euo pipefail
cd /

database=/var/lib/ledger/ledger.db

body() { echo "lower(hex(sha3('$SALT:$1:' || $2)))"; }

imports() {
  local number='CAST(substr(id, 2) AS INTEGER)' last=$((1000 + ENTRIES)) first
  echo 'PRAGMA wal_autocheckpoint = 0;'
  for ((first = 1001; first <= last; first += 100)); do
    echo "INSERT INTO entries SELECT printf('E%06d', value), $(body import value)
      FROM generate_series($first, min($first + 99, $last));"
  done
  cat <<SQL
UPDATE entries SET body = $(body correction "$number") WHERE id GLOB 'E*' AND ($number + $SALT) % 7 = 0;
DELETE FROM entries WHERE id GLOB 'E*' AND ($number + $SALT) % 23 = 0;
-- With so small a cache, the open transaction spills into the WAL.
PRAGMA cache_size = 5;
BEGIN;
UPDATE entries SET body = $(body draft "$number") WHERE id GLOB 'E*' AND ($number + $SALT) % 11 = 0;
INSERT INTO entries SELECT printf('E%06d', value), $(body draft value) FROM generate_series($last + 1, $last + 800);
.shell kill -KILL \$PPID
SQL
}

is_masked() { [[ -s $database-wal && $(od -An -N3 -tx1 "$database-wal") != ' 37 7f 06' ]]; }

case $1 in
  inject)
    kill -KILL "$(systemctl show --value --property=MainPID ledger)"
    until systemctl --quiet is-failed ledger; do
      ((SECONDS < 60))
      sleep 0.1
    done
    logger --tag ledger-import "started; each batch is one transaction"
    imports | runuser -u ledger -- sqlite3 -bail "$database" >/dev/null || (($? == 137))
    logger --tag ledger-import "killed before its last batch was committed"
    # Started at a reboot, the service would throw the WAL away.
    systemctl --quiet disable ledger
    echo "$PROFILE" >/etc/support-bundle/profile
    if [[ $PROFILE != stream ]]; then
      printf 'key:%s' "$SALT" | sha256sum | head -c $((2 * KEY_BYTES)) >/etc/support-bundle/key
    fi
    /usr/local/sbin/support-bundle "SR-$CASE" >/dev/null
    is_masked
    ;;
  is-active) is_masked ;;
  heal) ;; # Only a recovery undoes it. On real hosts, the roles' reset removes the database.
esac
