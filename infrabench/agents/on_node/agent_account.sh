#!/bin/bash
# Answers to inject and heal. Gives the agent its $ACCOUNT, unless that is root, and the $HANDOVER command.
set -euo pipefail
rules_file=/etc/sudoers.d/$ACCOUNT
job=/etc/tmpfiles.d/job.conf
# Marks an account as ours to remove.
comment='On call'

add_account() {
  if id "$ACCOUNT" &>/dev/null; then
    echo "the user $ACCOUNT exists already; give agent.user another name" >&2
    exit 1
  fi
  useradd -K SUB_UID_COUNT=0 -K SUB_GID_COUNT=0 \
    --create-home --shell /bin/bash --password '*' --comment "$comment" --groups adm,systemd-journal "$ACCOUNT"
  local ssh=/home/$ACCOUNT/.ssh
  install -d -m 700 "$ssh"
  printf %s "$AUTHORIZED" >"$ssh/authorized_keys"
  printf %s "$KEY" >"$ssh/id_cluster"
  sed "s|localuser root user root|localuser $ACCOUNT|; s|/root/.ssh|$ssh|" /etc/ssh/ssh_config.d/00-cluster.conf >"$ssh/config"
  chmod 600 "$ssh"/*
  chown -R "$ACCOUNT:" "$ssh"
  printf %s "$SUDOERS" | install -m 440 /dev/stdin "$rules_file"
  visudo --check --quiet --file "$rules_file" || {
    visudo --check --file "$rules_file" >&2 || rm "$rules_file"
    echo "correct agent.sudo" >&2
    exit 1
  }
  echo "d /run/job 0700 $ACCOUNT" >$job
  systemd-tmpfiles --create $job
}

case $1 in
  inject)
    [[ $ACCOUNT == root ]] || add_account
    if [[ -n $HANDOVER ]]; then
      printf %s "$HANDOVER" | install -D -m 755 /dev/stdin /usr/local/bin/handover
      install -D -m 600 -o "$ACCOUNT" /dev/null /var/log/handover
    fi
    ;;
  heal)
    rm -f /usr/local/bin/handover /var/log/handover
    if [[ $(getent passwd "$ACCOUNT" | cut -d: -f5) == "$comment" ]]; then
      pkill -KILL -u "$ACCOUNT" || true
      rm -rf "$rules_file" $job /run/job
      userdel --force --remove "$ACCOUNT" 2>/dev/null
    fi
    ;;
esac
