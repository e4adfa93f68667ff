#!/bin/bash
# The functions that the commands of list_jobs.py call. signal_handlers.sh comes before this file, and those commands after it.
# $HANDLERS is what `signal_handlers` printed before the first job.

declare -A handled
while read -r unit _ mask; do [[ -z $unit ]] || handled[$unit]=$mask; done <<<"$HANDLERS"

is_a_service_starting() {
  local unit pid mask before age
  while read -r unit pid mask; do
    before=${handled[$unit]:-0}
    ((before & ~mask)) && age=$(ps -o etimes= -p "$pid") && ((age < JOB_S)) && return 0
  done < <(signal_handlers)
  return 1
}

# A job that is due hours after a reboot or a restart comes within a second here. Its signal would end a service that
# has not yet installed its handler.
await_services() {
  local deadline=$((SECONDS + JOB_S))
  while is_a_service_starting && ((SECONDS < deadline)); do sleep 0.1; done
}

# Waits up to $JOB_S seconds for the unit $1 to end.
await() {
  local deadline=$((SECONDS + JOB_S))
  while [[ $(systemctl is-active -- "$1") =~ ^(activ|deactivating) ]] && ((SECONDS < deadline)); do sleep 0.05; done
}

# A week's starts come within seconds here, and would reach the start limit of a unit that a job restarts.
reset_start_limits() { systemctl reset-failed --state=active,activating,deactivating -- '*.service'; }

# As a timer would. A service that is already running is left alone.
start_unit() {
  [[ $(systemctl show --property=ActiveState --property=RemainAfterExit -- "$1") != *=active* ]] || return 0
  await_services
  systemctl reset-failed -- "$1"
  reset_start_limits
  timeout "$JOB_S" systemctl start -- "$1" || return 0
  [[ $(systemctl show --value --property=RemainAfterExit -- "$1") == yes ]] || await "$1"
}

# logrotate decides by the dates in its state file, so they are moved one day back.
rotate_logs() {
  local state=/var/lib/logrotate/status line
  [[ -s $state ]] || start_unit logrotate.service
  [[ -s $state ]] || return 0
  while read -r line; do
    if [[ $line =~ ^(\".*\")\ ([0-9]+-[0-9]+-[0-9]+)-(.*)$ ]]; then
      line="${BASH_REMATCH[1]} ${yesterday[${BASH_REMATCH[2]}]:=$(date -d "${BASH_REMATCH[2]} -1 day" +%Y-%-m-%-d)}-${BASH_REMATCH[3]}"
    fi
    echo "$line"
  done <$state >$state.new
  mv $state.new $state
  start_unit logrotate.service
}
declare -A yesterday

# As cron would: $1 is the user and $2 the job's input. The rest is the environment and the command.
as_cron() {
  local user=$1 input=$2 home
  await_services
  reset_start_limits
  home=$(getent passwd "$user" | cut -d: -f6)
  cd "$home" 2>/dev/null || cd /
  printf %s "$input" | timeout --foreground "$JOB_S" setpriv --reuid="$user" --regid="$(id -g "$user")" --init-groups \
    env -i HOME="$home" LOGNAME="$user" SHELL=/bin/sh PATH=/usr/bin:/bin LANG=C.UTF-8 "${@:3}"
}

exec >/dev/null 2>&1
