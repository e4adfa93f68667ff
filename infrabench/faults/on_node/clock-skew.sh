#!/bin/bash
# Moves the clock by $OFFSET_S: that of $UNIT, through libfaketime, or else the node's own.
set -euo pipefail
UNIT=${UNIT:-}
export RESTART=$UNIT

refuse() {
  echo "$1" >&2
  exit 1
}

library() { compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1' | head -n 1; }
drop_in() { echo "/etc/systemd/system/$(systemctl show --value --property=Id -- "$UNIT").d/90-time.conf"; }

# The boot time. It changes only when the clock is moved.
booted() { awk '$1 == "btime" { print $2 }' /proc/stat; }
boot_id() { cat /proc/sys/kernel/random/boot_id; }
move_clock() { date --set="$1 seconds" >/dev/null; }

case ${UNIT:+unit}:$1 in
  unit:plan)
    [[ $(library) ]] || refuse "libfaketime is not installed"
    [[ ! -e /etc/faketimerc ]] || refuse "a unit's clock is skewed already; heal that first"
    systemctl --quiet is-active -- "$UNIT" || refuse "$UNIT is not running; name a unit that is"
    ;;
  unit:inject)
    # The offset is in a file, because a server may clear its environment.
    printf '%+d\n' "$OFFSET_S" >/etc/faketimerc
    mkdir -p "$(dirname "$(drop_in)")"
    printf '%s\n' '[Service]' "Environment=LD_PRELOAD=$(library) FAKETIME_DONT_FAKE_MONOTONIC=1" >"$(drop_in)"
    restart_unit
    ;;
  unit:is-active) [[ -e /etc/faketimerc && $(systemctl show --property=Environment -- "$UNIT") == *faketime* ]] ;;
  unit:heal)
    rm -f /etc/faketimerc "$(drop_in)"
    rmdir "$(dirname "$(drop_in)")" 2>/dev/null || true
    restart_unit
    ;;
  :plan)
    ! systemd-detect-virt --quiet --container || refuse "a container has the controller's clock; name a unit"
    keepers=$(systemctl list-units --plain --no-legend --state=active {systemd-timesyncd,chrony,ntp,ntpsec}.service)
    echo "$(boot_id) $(booted) $(cut -d' ' -f1 <<<"$keepers" | xargs)"
    ;;
  *)
    read -r boot was keepers <<<"$BEFORE"
    # A reboot takes the time from the hardware clock again.
    [[ $boot == "$(boot_id)" ]] && skew=$(($(booted) - was)) || skew=0
    # shellcheck disable=SC2086
    case $1 in
      inject) { [[ -z $keepers ]] || systemctl stop $keepers; } && move_clock "$OFFSET_S" ;;
      is-active) ((${skew#-} > 5)) ;;
      heal) { ((${skew#-} <= 5)) || move_clock $((-skew)); } && { [[ -z $keepers ]] || systemctl start $keepers; } ;;
    esac
    ;;
esac
