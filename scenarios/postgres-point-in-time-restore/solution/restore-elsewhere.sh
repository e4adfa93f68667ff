#!/bin/bash
# Another valid fix: replay to an LSN on node0, and pick the table's entries out of a dump of everything.
# shellcheck source=../solution/solve.sh
source "$(dirname "$0")/../solution/solve.sh"

work=$(mktemp -d -p /var/tmp)
chown postgres: "$work"
ssh -n node1-mgmt tar -cC "$backups" --exclude='.0*' base wal | tar -xC "$work"
backups=$work
cd /

open_backup
find_drop
replay_to "recovery_target_lsn = '$lsn'"
pg pg_dump -h "$scratch" --format=custom --file="$work/shop.dump" shop
remove_scratch

pg_restore --list "$work/shop.dump" | grep "$table" >"$work/wanted"
pg_restore --use-list="$work/wanted" --file=- "$work/shop.dump" |
  ssh node1-mgmt 'cd / && runuser -u postgres -- psql -Xq -v ON_ERROR_STOP=1 --single-transaction --file=- shop'
rm -r "$work"
close_ticket
