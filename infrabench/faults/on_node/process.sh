#!/bin/bash
# Does $KIND (process-kill, process-freeze or descriptors-full) to every process of $UNIT.
set -euo pipefail

processes() {
  local group
  group=$(systemctl show --value --property=ControlGroup -- "$UNIT")
  [[ -z $group ]] || grep -lsP ":\\Q$group\\E(/|$)" /proc/[0-9]*/cgroup | cut -d/ -f3 || true
}

soft_limit() { awk '/^Max open files/ { print $4 }' "/proc/$1/limits" 2>/dev/null; }

# This runs as the process's user, because root would need a capability that no container has.
set_limit() {
  local ids
  ids=$(awk '/^Uid/ { print "--reuid=" $2 } /^Gid/ { print "--regid=" $2 }' "/proc/$1/status" 2>/dev/null) || return 0
  # shellcheck disable=SC2086
  setpriv $ids --clear-groups prlimit --pid "$1" --nofile="$2:" || [[ ! -d /proc/$1 ]]
}

if [[ $1 == plan ]]; then
  mapfile -t pids < <(processes)
  if ((${#pids[@]} == 0)); then
    echo "$UNIT has no process; name a unit that is running" >&2
    exit 1
  fi
  for pid in "${pids[@]}"; do echo "$pid $(soft_limit "$pid")"; done
  exit
fi

case $KIND:$1 in
  process-kill:inject)
    # shellcheck disable=SC2046
    kill -KILL $(processes) || true
    while read -r pid _; do
      while [[ $(systemctl show --value --property=MainPID -- "$UNIT") == "$pid" ]]; do sleep 0.05; done
    done <<<"$BEFORE"
    ;;
  process-kill:is-active) ! systemctl --quiet is-active -- "$UNIT" || exit 1 ;;
  process-kill:heal)
    systemctl reset-failed -- "$UNIT" || true
    systemctl start -- "$UNIT"
    ;;
  process-freeze:inject) processes | xargs kill -STOP || true ;; # `systemctl kill` would log who did it
  process-freeze:is-active) [[ $(ps -o state= -p "$(processes | paste -sd,)") == *T* ]] ;;
  process-freeze:heal) [[ -z $(processes) ]] || systemctl kill --signal=CONT -- "$UNIT" ;;
  descriptors-full:inject) for pid in $(processes); do set_limit "$pid" 3; done ;;
  descriptors-full:is-active) [[ $'\n'$(for pid in $(processes); do soft_limit "$pid" || true; done)$'\n' == *$'\n3\n'* ]] ;;
  descriptors-full:heal)
    for pid in $(processes); do
      # A process that was forked after the injection gets the limit of the first process.
      [[ $(soft_limit "$pid") != 3 ]] ||
        set_limit "$pid" "$(awk -v pid="$pid" 'NR == 1 || $1 == pid { limit = $2 } END { print limit }' <<<"$BEFORE")"
    done
    ;;
esac
