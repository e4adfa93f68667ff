#!/bin/bash
# This node's OSDs are replaced, and the settings that kept data off the new ones for their burn-in remain.
# The old ones would not do: Ceph goes on using an OSD that CRUSH no longer picks while it holds a copy.
set -euo pipefail

host=$(hostname --short)
hook=/usr/local/sbin/ceph-location
mapfile -t osds < <(find /var/lib/ceph/osd -mindepth 1 -maxdepth 1 -printf '%f\n' | cut -d - -f 2 | sort)
case $CAUSE in
  location) option=crush_location value="root=staging host=$host-staging" ;;
  location-hook) option=crush_location_hook value=$hook ;;
  no-weight) option=osd_max_backfills value=0 ;;
esac

# Runs each line of its input as a ceph command.
batch() {
  local said
  said=$(ceph 2>&1)
  if grep -E '^(Error|Invalid)' <<<"$said" >&2; then return 1; fi
}

install_hook() {
  cat >$hook <<'HOOK'
#!/bin/sh
# Tells an OSD where it belongs. New disks take no data until their burn-in is over.
host=$(hostname --short)
if [ -e /etc/ceph/burn-in ]; then
  echo "root=burn-in host=$host-new"
else
  echo "root=default host=$host"
fi
HOOK
  chmod 755 $hook
  echo "CHG-3310: new disks" >/etc/ceph/burn-in
}

make_osd() {
  local folder=/var/lib/ceph/osd/ceph-$1 uuid
  uuid=$(uuidgen)
  install -d -m 750 "$folder"
  ceph osd new "$uuid" "$1"
  ceph auth get-or-create "osd.$1" mon 'allow profile osd' mgr 'allow profile osd' osd 'allow *' -o "$folder/keyring"
  chown -R ceph:ceph "$folder"
  ceph-osd --id "$1" --mkfs --osd-uuid "$uuid" --setuser ceph --setgroup ceph
}

inject() {
  local osd next job new=() jobs=()
  [[ $CAUSE != location-hook ]] || install_hook
  next=$(ceph osd dump --format json | jq .max_osd)
  mapfile -t new < <(seq "$next" $((next + ${#osds[@]} - 1)))
  systemctl --quiet disable --now "${osds[@]/#/ceph-osd@}"
  rm -r "${osds[@]/#//var/lib/ceph/osd/ceph-}"
  {
    echo "osd down ${osds[*]}"
    printf 'osd purge %s --yes-i-really-mean-it\n' "${osds[@]}"
    for osd in "${new[@]}"; do
      echo "config set osd.$osd $option '$value'"
      [[ $CAUSE != no-weight ]] || echo "config set osd.$osd osd_crush_initial_weight 0"
    done
  } | batch
  for osd in "${new[@]}"; do
    make_osd "$osd" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job"; done
  systemctl --quiet enable --now "${new[@]/#/ceph-osd@}"
  until ceph osd dump --format json | jq -e 'all(.osds[]; .up == 1)'; do sleep 1; done
}

heal() {
  local osd weight
  weight=$(ceph osd tree --format json | jq '[.nodes[] | .crush_weight // 0] | max')
  for osd in "${osds[@]}"; do
    echo "config rm osd.$osd $option"
    echo "config rm osd.$osd osd_crush_initial_weight"
    echo "osd crush set osd.$osd $weight root=default host=$host"
  done | batch
  printf 'osd crush remove %s\n' "$host-staging" staging "$host-new" burn-in | batch
  rm -f $hook /etc/ceph/burn-in
}

# The script itself arrives on stdin.
case $1 in
  inject) inject </dev/null ;;
  is-active) [[ $(ceph config get "osd.${osds[0]}" "$option" </dev/null) == "$value" ]] ;;
  heal) heal </dev/null ;;
esac
