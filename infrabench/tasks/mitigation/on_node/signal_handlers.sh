#!/bin/bash

# Prints a line for each running service: its unit, its main process, and a bit mask of the signals that this process
# catches or ignores. Only HUP, USR1 and USR2 count. Jobs send them to make a service reload, or reopen its logs.
signal_handlers() {
  local unit pid status
  systemctl show --state=running --property=Id,MainPID -- '*.service' |
    awk -v RS= -F '[=\n]' '{ print ($1 == "Id" ? $2 " " $4 : $4 " " $2) }' |
    while read -r unit pid; do
      status=
      read -rd '' status 2>/dev/null <"/proc/$pid/status"
      [[ $status =~ SigIgn:.([0-9a-f]+).SigCgt:.([0-9a-f]+) ]] || continue
      echo "$unit $pid $(((16#${BASH_REMATCH[1]} | 16#${BASH_REMATCH[2]}) & 0xa01))"
    done
}
