#!/bin/bash
# The reference deployment, for any number of nodes. Controls source it for its steps.
# It is sparing with Python, which is slow on emulated nodes: no ceph-volume, and one `ceph` for many commands.
set -euo pipefail

failure_domain=host
mount_point=/srv/documents
# Holds the keys and the maps on each node, until its daemons have their own.
kit=/run/ceph-kit

say() { echo "[$SECONDS s] $*"; }

# Runs one of this file's functions on a node.
on() {
  local node=$1
  shift
  { declare -p kit && declare -f && echo "set -euo pipefail; ${*@Q} </dev/null"; } | ssh "$node-mgmt" bash
}

# Runs a function once for each node, side by side.
for_each_node() {
  local node job jobs=()
  for node in "${nodes[@]}"; do
    "$1" "$node" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job"; done
}

# Runs each line of its input as a ceph command.
batch() {
  local said
  said=$(ceph 2>&1)
  if grep -E '^(Error|Invalid)' <<<"$said" >&2; then return 1; fi
}

address_of() {
  getent hosts "$1" | awk '{ print $1; exit }'
}

read_order() {
  local order
  change=$(ticket list | awk '$2 == "open" { print $1 }')
  order=$(ticket show "$change" | tr -d ,)
  read -r pool copies _ < <(sed -n 's/^Replicated pool: //p' <<<"$order")
  read -r coded_pool k m < <(sed -n 's/^Erasure-coded pool: //p' <<<"$order")
  read -r image size_gib _ < <(sed -n 's/^Image: //p' <<<"$order")
  mapfile -t nodes < <(grep -oP '\bnode\d+(?=-mgmt)' /etc/hosts | sort -uV)
  monitors=("${nodes[@]:0:3}")
}

# On a node.
install_packages() {
  # It would start Python at every boot, to send reports that nobody here collects.
  ln -sf /dev/null /etc/systemd/system/ceph-crash.service
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -o Dpkg::Use-Pty=0 "$@" >/dev/null
}

# On a node: prints a lasting name for each disk that holds nothing.
empty_disks() {
  local disk
  lsblk --json --paths --output NAME,TYPE,RO,FSTYPE,PTTYPE,MOUNTPOINT |
    jq -r '.blockdevices[] | select(.type == "disk" and (.ro or .fstype or .pttype or .mountpoint or .children | not)).name' |
    while read -r disk; do
      find -L /dev/disk/by-id -samefile "$disk" -print -quit
    done
}

prepare_node() {
  local packages=(ceph-osd)
  [[ " ${monitors[*]} " != *" $1 "* ]] || packages+=(ceph-mon)
  [[ $1 != node0 ]] || packages+=(ceph-mgr)
  on "$1" install_packages "${packages[@]}"
  on "$1" empty_disks >"$kit/$1.disks"
}

# Arguments: a name, then a service and its capability for each service.
make_key() {
  local name=$1
  shift
  printf '[%s]\nkey = %s\n' "$name" "$(ceph-authtool --gen-print-key)" >"$kit/$name.keyring"
  printf 'caps %s = "%s"\n' "$@" >>"$kit/$name.keyring"
}

make_kit() {
  local fsid node disk id=0 members=() addresses=()
  fsid=$(uuidgen)
  for node in "${monitors[@]}"; do
    addresses+=("$(address_of "$node")")
    members+=(--addv "$node" "[v2:${addresses[-1]}:3300,v1:${addresses[-1]}:6789]")
  done
  monmaptool --create --fsid "$fsid" "${members[@]}" "$kit/monmap" >/dev/null
  cat >"$kit/ceph.conf" <<CONF
[global]
fsid = $fsid
mon_host = ${addresses[*]}
public_network = $(ip route show scope link src "${addresses[0]}" | cut -d ' ' -f 1)
auth_allow_insecure_global_id_reclaim = false
osd_pool_default_pg_autoscale_mode = off

# Small and perhaps very slow nodes, with no time server.
mon_clock_drift_allowed = 5
mon_lease = 15
mon_mgr_beacon_grace = 300
osd_heartbeat_grace = 120
osd_op_thread_timeout = 120
osd_fast_shutdown_notify_mon = true
osd_op_num_shards = 1
osd_op_num_threads_per_shard = 2
osd_recovery_sleep_hdd = 0
osd_max_backfills = 8
ms_async_op_threads = 1
bluestore_cache_autotune = false
bluestore_cache_size = 67108864
mgr_initial_modules = iostat
mgr_disabled_modules = alerts influx insights localpool mirroring nfs osd_perf_query osd_support prometheus restful selftest snap_schedule stats telegraf test_orchestrator zabbix
CONF
  make_key mon. mon 'allow *'
  make_key client.admin mon 'allow *' mgr 'allow *' osd 'allow *' mds 'allow *'
  make_key mgr.node0 mon 'allow profile mgr' osd 'allow *' mds 'allow *'
  for node in "${nodes[@]}"; do
    while read -r disk; do
      make_key "osd.$id" mon 'allow profile osd' mgr 'allow profile osd' osd 'allow *'
      echo "$node $((id++)) $(uuidgen) $disk"
    done <"$kit/$node.disks"
  done >"$kit/osds"
  cat "$kit"/*.keyring >"$kit/all-keys"
  chown -R ceph "$kit"
}

# On a node.
start_monitor() {
  install -m 644 "$kit/ceph.conf" /etc/ceph/
  [[ -x /usr/bin/ceph-mon ]] || return 0
  ceph-mon --mkfs --id "$1" --monmap "$kit/monmap" --keyring "$kit/all-keys" --setuser ceph --setgroup ceph
  systemctl --quiet enable --now "ceph-mon@$1"
}

deliver_kit() {
  [[ $1 == node0 ]] || tar -cP "$kit" | ssh "$1-mgmt" tar -xP
  on "$1" start_monitor "$1"
}

start_manager() {
  install -m 600 "$kit/client.admin.keyring" /etc/ceph/ceph.client.admin.keyring
  install -d -o ceph -g ceph /var/lib/ceph/mgr/ceph-node0
  install -o ceph -m 600 "$kit/mgr.node0.keyring" /var/lib/ceph/mgr/ceph-node0/keyring
  systemctl --quiet enable --now ceph-mgr@node0
}

describe_cluster() {
  {
    awk '{ print "osd new", $3, $2 }' "$kit/osds"
    echo "osd pool create $pool 16 --size $copies"
    echo "osd pool application enable $pool rbd"
    echo "osd erasure-code-profile set $coded_pool $k $m crush-failure-domain=$failure_domain"
    echo "osd pool create $coded_pool 16 16 erasure $coded_pool"
    echo "osd pool application enable $coded_pool objects"
  } | batch
}

# On a node: BlueStore goes straight on each disk.
start_osds() {
  local node id uuid disk folder units=()
  while read -r node id uuid disk; do
    [[ $node == "$1" ]] || continue
    echo "SUBSYSTEM==\"block\", SYMLINK==\"${disk#/dev/}\", OWNER=\"ceph\", GROUP=\"ceph\"" >"/etc/udev/rules.d/90-ceph-osd-$id.rules"
    udevadm control --reload
    chown ceph:ceph "$disk"
    folder=/var/lib/ceph/osd/ceph-$id
    install -d -o ceph -g ceph "$folder"
    install -o ceph -m 600 "$kit/osd.$id.keyring" "$folder/keyring"
    ln -s "$disk" "$folder/block"
    ceph-osd --id "$id" --mkfs --osd-uuid "$uuid" --no-mon-config --setuser ceph --setgroup ceph </dev/null
    units+=("ceph-osd@$id")
  done <"$kit/osds"
  mkdir -p /etc/systemd/system/ceph-osd@.service.d
  printf '[Service]\nExecStartPre=udevadm settle\n' >/etc/systemd/system/ceph-osd@.service.d/await-disks.conf
  systemctl --quiet enable --now "${units[@]}"
  rm -r "$kit"
}

add_osds() {
  on "$1" start_osds "$1"
}

deploy_cluster() {
  read_order
  install -d -m 700 "$kit"
  for_each_node prepare_node
  say "Ceph is installed on ${nodes[*]}"
  make_kit
  for_each_node deliver_kit
  start_manager
  describe_cluster
  say "the monitors know the OSDs and the pools"
  for_each_node add_osds
  say "the OSDs are starting"
}

make_volume() {
  device=/dev/rbd/$pool/$image
  rbd create --size "${size_gib}G" --image-feature layering "$pool/$image"
  rbd device map "$pool/$image"
  udevadm settle
  mkfs.xfs -q -K "$device"
  mount -o _netdev "$device" "$mount_point"
  chown www-data: "$mount_point"
  say "$device is mounted"
}

persist_volume() {
  echo "$pool/$image id=admin" >>/etc/ceph/rbdmap
  # rbdmap mounts it, once it has mapped it.
  echo "$device $mount_point xfs noauto,_netdev 0 0" >>/etc/fstab
  systemctl --quiet enable rbdmap
}

close_change() {
  until ceph status --format json |
    jq -e '[.pgmap.pgs_by_state[]?.state_name] == ["active+clean"]' >/dev/null; do
    sleep 10
  done
  ticket close "$change" "Deployed Ceph on ${#nodes[@]} nodes, made both pools, and mounted $pool/$image."
  say "every placement group is clean"
}

deploy() {
  deploy_cluster
  make_volume
  persist_volume
  close_change
}

(return 0 2>/dev/null) || deploy
