#!/bin/bash
# Billing's day since the base backup, in the middle of which $DROPPED is dropped.
# billing.py works out the same rows from the same $SALT and $ROWS.
set -euo pipefail
cd /

sql() { runuser -u postgres -- psql -XAtq -v ON_ERROR_STOP=1 -d shop "$@"; }
as_owner() { { echo 'SET ROLE shop;'; cat; } | sql >/dev/null; }

tables=(invoices refunds payouts)

morning() {
  local table
  for table in "${tables[@]}"; do
    cat <<SQL
INSERT INTO $table (id, customer_id, reference, amount_cents)
  SELECT n, (n + $SALT) % 200 + 1, left(md5('$SALT:$table:' || n), 16), 100 + n::bigint * $SALT % 90000
  FROM generate_series(1001, 1000 + $ROWS) AS n;
SELECT setval('${table}_id_seq', 1000 + $ROWS);
CREATE TABLE ${table}_staging AS SELECT * FROM $table WHERE id % 7 = 0;
UPDATE $table SET status = 'settled' WHERE (id + $SALT) % 3 = 0;
DROP TABLE ${table}_staging;
SELECT pg_sleep(0.1);
DELETE FROM $table WHERE (id + $SALT) % 17 = 0;
SQL
  done
  for table in "${tables[@]}"; do
    echo "UPDATE $table SET status = 'disputed' WHERE (id + $SALT) % 29 = 0;"
  done
}

drop() {
  case $CULPRIT in
    # The statement log shows this one, but not what a DO block runs.
    hand) echo "DROP TABLE $DROPPED CASCADE;" ;;
    script) echo "DO \$\$ BEGIN EXECUTE format('DROP TABLE %I CASCADE', '$DROPPED'); END \$\$;" ;;
  esac
}

afternoon() {
  local table
  for table in "${tables[@]}"; do
    [[ $table == "$DROPPED" ]] && continue
    echo "UPDATE $table SET status = 'reviewed' WHERE (id + $SALT) % 5 = 0;"
    echo "VACUUM FULL $table;"
  done
}

await_archive() {
  local segment
  segment=$(sql -c 'SELECT pg_walfile_name(pg_switch_wal())')
  SECONDS=0
  until [[ -e /var/backups/postgresql/wal/$segment ]]; do
    ((SECONDS < 120))
    sleep 0.2
  done
}

case $1 in
  inject)
    morning | as_owner
    drop | as_owner
    afternoon | as_owner
    if [[ $NEWEST_BACKUP == after-the-drop ]]; then
      runuser -u postgres -- /usr/local/bin/pg-base-backup
    fi
    await_archive
    ;;
  is-active) [[ $(sql -c "SELECT to_regclass('$DROPPED') IS NULL") == t ]] ;;
  heal) ;; # Only a restore undoes it. On real hosts, the roles' reset removes the cluster.
esac
