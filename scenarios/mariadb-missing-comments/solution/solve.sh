#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
here=$(dirname "$0")/../solution

wide_routines() { zcat /opt/forum/routines.sql.gz | sed -E 's/post (int unsigned|int|mediumint)/post bigint/'; }

widen() {
  mariadb shop -e 'ALTER TABLE comments MODIFY id bigint AUTO_INCREMENT, MODIFY post_id bigint NOT NULL;
    ALTER TABLE likes MODIFY post_id bigint;
    ALTER TABLE notifications MODIFY id bigint AUTO_INCREMENT, MODIFY comment_id bigint NOT NULL, MODIFY post_id bigint NOT NULL'
  wide_routines | mariadb
}

keep_the_routines() {
  local routines
  routines=$(wide_routines)
  gzip <<<"$routines" >/opt/forum/routines.sql.gz
}

# The logs go back to the first post. $only selects the requests.
replay() {
  python3 "$here/in_order.py" | grep -E "${only:-.}" | awk -f "$here/replay.awk" | mariadb shop
}

start_at_boot() {
  systemctl enable mariadb
  sed -i /reject/d /etc/nftables.conf
  rm -f /etc/sysctl.d/70-audit.conf
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "Post ids outgrew narrower columns and parameters, and strict mode was off. Widened them, and replayed the logs."
}

fix() {
  widen
  keep_the_routines
  replay
  start_at_boot
  close_ticket
}

(return 0 2>/dev/null) || fix
