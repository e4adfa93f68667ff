#!/bin/bash
# One wrong setting, and as many nights of the real jobs as it takes to fill the share.
set -euo pipefail
share=/srv/share
log=$share/.index/index.log

case $CAUSE in
  unpruned-snapshots) file=snapshot.conf key=KEEP sound=2 wrong=200 growth=1 ;;
  stranded-exports) file=export.conf key=DESTINATION sound=/var/backups/share wrong=/mnt/backup01/share growth=1 ;;
  unlinked-trace) file=index.conf key=LOG_LEVEL sound=info wrong=trace growth=2 ;;
esac

set_to() { sed -i "s|^$key=.*|$key=$1|" "/etc/share/$file"; }

run_past_nights() (
  free_kb=$(df -k --output=avail $share | tail -n 1)
  nightly_kb=$(($(du -sk $share/projects | cut -f 1) * growth))
  # shellcheck disable=SC2317 # the jobs call it
  date() { command date -d "$NIGHT" "$@"; }
  export -f date
  rm -rf $share/.snapshots/* $log /var/log/share-nightly.log
  for ((ago = free_kb / nightly_kb + 2; ago > 0; ago--)); do
    NIGHT="02:15 $ago days ago" share-nightly >/dev/null || true
  done
)

# A large write that is refused leaves a few blocks, in which small uploads would still fit.
top_up() {
  head -c "$(df -B1 --output=size $share | tail -n 1)" /dev/zero >>"$1" 2>/dev/null || true
  sync -f $share
  while dd if=/dev/zero of="$1" bs=1k count=1 oflag=append conv=notrunc,fsync 2>/dev/null; do :; done
}

case $1 in
  inject)
    mountpoint -q $share
    set_to "$wrong"
    run_past_nights
    case $CAUSE in
      unpruned-snapshots) top_up "$(find $share/.snapshots/.partial -type f | tail -n 1)" ;;
      stranded-exports) top_up "$(find $share/.spool -type f | sort | tail -n 1)" ;;
      unlinked-trace)
        top_up $log
        # Someone followed the log, and someone else deleted it to make room.
        systemd-run --quiet --collect --unit=follow-index-log --property=Type=exec --property=StandardOutput=null \
          tail -n 0 -f $log
        timeout 30 sh -c "until fuser -s $log; do sleep 0.1; done"
        rm $log
        ;;
    esac
    ;;
  is-active) grep -qx "$key=$wrong" "/etc/share/$file" ;;
  heal)
    set_to "$sound"
    systemctl stop follow-index-log 2>/dev/null || true
    rm -rf $share/.snapshots/{*,.partial} $share/.spool/* $log
    ;;
esac
