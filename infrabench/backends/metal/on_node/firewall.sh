#!/bin/bash
# Installs $rules as an nftables table that lasts through reboots, or removes it.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
table="inet cluster_access"
file=/etc/cluster-access.nft
unit=/etc/systemd/system/cluster-access.service
link=/etc/systemd/system/multi-user.target.wants/${unit##*/}

rm -f "$file" "$unit" "$link"
if [[ $1 == install ]]; then
  umask 022
  printf 'add table %s\ndelete table %s\ntable %s {\n  chain prerouting {\n%s  }\n}\n' \
    "$table" "$table" "$table" "${rules?}" >"$file"
  nft -f "$file"
  # After the site's own rules, which begin by flushing all others.
  printf '%s\n' '[Unit]' 'Description=Admit only the cluster and its clients' 'DefaultDependencies=no' \
    'After=local-fs.target nftables.service' 'Wants=network-pre.target' 'Before=network-pre.target' '' \
    '[Service]' 'Type=oneshot' "ExecStart=$(command -v nft) -f $file" '' \
    '[Install]' 'WantedBy=multi-user.target' >"$unit"
  mkdir -p "${link%/*}"
  ln -s "$unit" "$link"
elif command -v nft >/dev/null; then
  nft "add table $table; delete table $table"
fi
systemctl daemon-reload
sync
