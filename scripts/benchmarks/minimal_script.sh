#!/usr/bin/env bash
# The minimal script: starts a scenario's nodes from their saved data, without infrabench, and waits until each
# node's service accepts a connection. The caller removes what this script creates.
# Usage: minimal_script.sh NAME MOUNTS IMAGE_LAYERS PORT MEMORY_MB... The working folder has the link `snapshot`.
set -euo pipefail
name=$1 mounts=$2 layers=$3 port=$4
shift 4
root_id=1900000000
podman=(podman --runtime=runc --cgroup-manager=cgroupfs --events-backend=file)

ip netns add "$name"
for net in 0 1; do
  echo "link add br$net address 02:00:0a:0a:0$net:fe up type bridge"
  echo "address add 10.10.$net.254/24 dev br$net"
done | ip -n "$name" -batch -

start() {
  local number=$1 memory=$2 node=node$1 pid net
  local address=10.10.0.$((number + 1)) mac
  mac=$(printf %02x $((number + 1)))
  mkdir -p "$node/"{upper,work} "$mounts/$node"
  chown $root_id:$root_id "$node/upper"
  mount -t overlay -o "lowerdir=snapshot/layers/$node:$layers,upperdir=$node/upper,workdir=$node/work" \
    rootfs "$mounts/$node"
  "${podman[@]}" create --name="$name-$node" --hostname="$node" --cgroup-parent="/$name" --memory="${memory}m" \
    --uidmap=0:$root_id:65536 --gidmap=0:$root_id:65536 --network=none --no-hosts --systemd=always --tty \
    --cap-add=NET_ADMIN,NET_RAW,SYS_ADMIN,AUDIT_WRITE --security-opt=apparmor=unconfined --log-driver=none \
    --pidfile="$mounts/$node.pid" --ulimit=nofile=16384:16384 --ulimit=nproc=8192:8192 \
    --rootfs "$mounts/$node" /sbin/init
  "${podman[@]}" init "$name-$node"
  pid=$(<"$mounts/$node.pid")
  for group in /sys/fs/cgroup{,/systemd,/unified}/"$name"/libpod-*; do
    if grep -qsx "$pid" "$group/cgroup.procs"; then chown -R $root_id:$root_id "$group"; fi
  done
  {
    for net in 0 1; do
      echo "link add $node-$net up master br$net type veth peer eth$net address 02:00:0a:0a:0$net:$mac netns $pid"
    done
    # The entry node waits for its third NIC.
    ((number)) || echo "link add $node-2 up type veth peer eth2 netns $pid"
    echo "neighbour add $address lladdr 02:00:0a:0a:00:$mac dev br0"
  } | ip -n "$name" -batch -
  "${podman[@]}" start "$name-$node"
  until nsenter --net="/run/netns/$name" timeout 0.1 bash -c ": </dev/tcp/$address/$port" 2>/dev/null; do
    sleep 0.05
  done
}

jobs=()
for ((number = 0; number < $#; number++)); do
  start "$number" "${@:number+1:1}" &
  jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job"; done
