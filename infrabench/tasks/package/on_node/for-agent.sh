#!/bin/bash
# Sets up (inject) or removes (heal) what the agent of a task package expects. The task must create $ACCOUNT.
set -euo pipefail

on_a_whole_machine() {
  local home
  home=$(getent passwd "$ACCOUNT" | cut -d: -f6) || {
    [[ -z $ENTRY ]] && return
    echo "there is no user $ACCOUNT; have setup.sh add it, or correct agent.user" >&2
    exit 1
  }
  printf %s "$VARIABLES" >>/etc/environment
  if [[ $ACCOUNT != root ]]; then
    install -d -m 700 -o "$ACCOUNT" "$home/.ssh"
    printf %s "$AUTHORIZED" >>"$home/.ssh/authorized_keys"
    chown "$ACCOUNT" "$home/.ssh/authorized_keys"
    chmod 600 "$home/.ssh/authorized_keys"
  fi
  if [[ -n $ENTRY && -n $WORKDIR ]]; then
    mkdir -p "$WORKDIR"
    # Put it first, because .bashrc usually returns early in a shell that is not interactive.
    # shellcheck disable=SC2016
    printf '[ "$SHLVL" != 1 ] || cd %q\n%s\n' "$WORKDIR" "$(cat "$home/.bashrc" 2>/dev/null)" >"$home/.bashrc"
  fi
}

case $1 in
  inject)
    [[ -n $BARE ]] || on_a_whole_machine
    if [[ -n $ENTRY ]]; then
      [[ $VERIFIER =~ ^[0-9]*$ ]] || id "$VERIFIER" >/dev/null
      rm -rf /logs/verifier
      mkdir -p /logs/{verifier,agent,artifacts}
      chmod 777 /logs/{verifier,agent,artifacts}
      chmod 666 /var/log/handover
      [[ $ACCOUNT == root ]] || install -d -m 700 -o "$ACCOUNT" /run/job
    fi
    ;;
  heal) rm -rf /logs/{verifier,agent,artifacts} /solution && { rmdir /logs || true; } ;;
esac
