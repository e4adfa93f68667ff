#!/bin/bash
# Two alerts and some errors that harm no shopper.
set -euo pipefail
metric=/var/lib/prometheus/node-exporter/backup.prom
unit=/etc/systemd/system/newsletter.service
program=/usr/local/bin/newsletter

case $1 in
  inject)
    echo "backup_last_success_seconds $(($(date +%s) - 200000))" >$metric
    install /dev/stdin $program <<'PROGRAM'
#!/bin/bash
while sleep 1; do
  curl --silent --max-time 1 --output /dev/null "http://node0-mgmt/offers/$RANDOM"
  echo "<3>cannot send message $RANDOM: ConnectionRefusedError: the mail relay is closed"
done
PROGRAM
    printf '[Unit]\nDescription=Newsletter\n[Service]\nUser=nobody\nExecStart=%s\n' $program >$unit
    systemctl daemon-reload
    systemctl start newsletter
    ;;
  is-active) [[ -e $metric ]] ;;
  heal)
    systemctl stop newsletter || true
    rm -f $metric $unit $program
    ;;
esac
