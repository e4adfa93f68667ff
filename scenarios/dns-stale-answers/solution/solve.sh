#!/bin/bash
# The reference fix. Controls source it for its steps.
set -euo pipefail
here=$(dirname "$0")/../solution

mend_the_publisher() {
  LC_ALL=C sed -Ei 's/\xe9/e/; s|/24,|,|; s/,live$/&,platform/' /srv/ipam/hosts.csv
  # The serial must never go back.
  # shellcheck disable=SC2016
  sed -i 's/$(date +%Y%m%d)00/$serial/
    s/^rndc freeze.*/&\nserial=$(for at in localhost ns1-mgmt ns2-mgmt; do dig +short @$at site.test soa; done | awk '"'"'$3 + 0 > most { most = $3 } END { printf "%.0f", most + 1 }'"'"')/' \
    /usr/local/sbin/publish-zone
}

recover_the_workers() { python3 "$here/workers.py" | nsupdate -l; }

publish() { publish-zone; }

keep_the_link() {
  sed -i /reject/d /etc/nftables.conf
  rm -f /etc/systemd/network/*.d/drill.conf
}

close_ticket() {
  ticket close "$(ticket list | awk '$2 == "open" { print $1 }')" \
    "A bad row cut the zone short, and the restored zone had a lower serial. Merged the workers, and published anew."
}

fix() {
  mend_the_publisher
  recover_the_workers
  publish
  keep_the_link
  close_ticket
}

(return 0 2>/dev/null) || fix
