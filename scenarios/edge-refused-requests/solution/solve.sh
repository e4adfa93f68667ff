#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail

limit_per_customer() {
  ssh -n edge2 "sed -i 's/X_Customer/X-Customer/; s/api-mgmt/api/' /etc/haproxy/haproxy.cfg; systemctl reload haproxy"
  local edge2
  edge2=$(getent hosts edge2 | awk '{ print $1 }')
  ssh -n api "grep -qF '$edge2 ' /etc/nginx/conf.d/limits.conf || sed -i '0,/default 0;/s//&\n    $edge2 1;/' /etc/nginx/conf.d/limits.conf"
}

# $1 has the customers who stay banned, whatever the logs say.
ban() {
  tr ' ' '\n' <<<"$1" | sed '/^$/d; s/$/ 1;/' | ssh api 'sort -u >/etc/nginx/bans/automatic.map; ban-abusers'
}

correct_the_bans() {
  # shellcheck disable=SC2016
  ssh api 'cat >/run/edit; sed -i -f /run/edit /usr/local/sbin/ban-abusers; rm /run/edit' <<<'s/\$3 == 429 && //; s/substr(\$1, 1, 16)\] == 11/$1] == 21/'
  # The job logged its list just before the shared address moved.
  ban "$(ssh -n api journalctl -t ban-abusers -o cat | sed -n 's/^the list has //p')"
}

restore_edge1() {
  ssh -n edge1 "sed -i '/^    track_/,+2d' /etc/keepalived/keepalived.conf; systemctl enable keepalived; systemctl restart keepalived"
}

start_at_boot() {
  ssh -n edge1 'systemctl enable haproxy
    sed -i /reject/d /etc/nftables.conf'
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "Behind edge2, all customers shared one limit, and the ban job punished them. Corrected both, and edge1."
}

fix() {
  limit_per_customer
  correct_the_bans
  restore_edge1
  start_at_boot
  close_ticket
}

(return 0 2>/dev/null) || fix
