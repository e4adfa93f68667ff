#!/bin/bash
# Process 1 of a `docker` task's node. It answers the signals that systemd would.
set -euo pipefail
trap 'exit 0' RTMIN+4
trap 'exit 129' RTMIN+5
device='' address='' prefix='' port='' process='' mounts='' sidecar=''
# shellcheck source=/dev/null
. /etc/default/init

ip -batch - <<LINKS
address add $address/$prefix dev $device
link set $device up
LINKS

# Relative, so that they hold wherever this tree is mounted.
loader=$(realpath /usr/bin/ld.so)
ln -sfr "$loader" /loader
ln -sfnr "${loader%/*}" /libraries

mount --make-rprivate /
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/sshd /dev/.tools /task/{dev,proc,sys,run}
for folder in dev proc sys; do
  mount --rbind /$folder /task/$folder
done
touch /run/task
unshare --mount=/run/task pivot_root /task /task/dev/.tools

[[ -z $mounts ]] || python3 -IS /usr/local/sbin/enter mount

set +e
if [[ $process ]]; then
  # Unlike a plain background job, it must not ignore SIGINT.
  setsid --fork python3 -IS /usr/local/sbin/enter supervise </dev/null
fi
forced=(-o 'ForceCommand=exec python3 -IS /usr/local/sbin/enter')
[[ -z $sidecar ]] || forced=()
while true; do
  /usr/sbin/sshd -D -o "ListenAddress=$address:$port" -o UsePAM=no -o PrintLastLog=no "${forced[@]}" &
  wait $!
  sleep 0.2
done
