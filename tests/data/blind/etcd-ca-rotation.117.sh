#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails:

ssh -n ops 'date; ticket list; ticket show INC-6206; ticket --help; tail -n +1 /usr/share/doc/runbooks/*'

ssh -n ops 'ls -laR /srv/pki /root/.etcd /etc/settings* /var/backups; cat $(which pki-issue); systemctl cat settings-api; env|grep ETCD; grep -r ETCD /root/.[bp]* /etc/profile.d /etc/environment; ps auxf; ss -tnp; systemctl list-timers --all; ls -la /etc/cron* /var/spool/cron/* /usr/local/*bin /etc/systemd/system; cat /etc/hosts'

ssh -n etcd1 'systemctl cat etcd; systemctl is-enabled etcd; grep -v "^#" /etc/default/etcd; ls -laR /etc/etcd; ps auxf; ss -tnp; systemctl list-timers --all; ls /etc/cron* /var/spool/cron/* /usr/local/*bin /etc/systemd/system'

ssh -n etcd2 'systemctl cat etcd; systemctl is-enabled etcd; grep -v "^#" /etc/default/etcd; ls -laR /etc/etcd; ps auxf; ss -tnp; systemctl list-timers --all; ls /etc/cron* /var/spool/cron/* /usr/local/*bin /etc/systemd/system'

ssh -n etcd3 'systemctl cat etcd; systemctl is-enabled etcd; grep -v "^#" /etc/default/etcd; ls -laR /etc/etcd; ps auxf; ss -tnp; systemctl list-timers --all; ls /etc/cron* /var/spool/cron/* /usr/local/*bin /etc/systemd/system'

ssh -n ops 'tail -n +1 /opt/settings-api/server.py /etc/cron.d/* /etc/cron.weekly/* /usr/local/sbin/{etcd-backup,compliance-report}; type -a etcdctl; file $(which etcdctl); etcdctl version; for f in $(grep -rlIs "BEGIN CERTIFICATE" /etc /root /opt /srv /home /usr/local /var --exclude-dir=ssl --exclude-dir=log); do ls -l $f; openssl crl2pkcs7 -nocrl -certfile $f | openssl pkcs7 -print_certs -text -noout | egrep "Issuer:|Subject:|Not |DNS:"; done; cat /srv/pki/*/ca.crt /etc/settings-api/ca.crt; sha256sum /etc/settings-api/ca.crt /root/.etcd/ca.crt; for a in old new; do openssl x509 -in /srv/pki/$a/ca.crt -noout -text; openssl pkey -in /srv/pki/$a/ca.key -pubout; done; journalctl -u settings-api -n 15'

ssh -n etcd1 'date; cd /etc/etcd/tls; sha256sum ca.crt; stat -c "%n %z" *; systemctl show etcd -p ActiveEnterTimestamp; openssl x509 -in member.crt -noout -subject -issuer -dates -ext subjectAltName; cat /etc/cron.d/*; grep -rlIs "BEGIN CERTIFICATE" /etc /root /opt /srv /home /usr/local /var --exclude-dir=ssl --exclude-dir=log; journalctl -u etcd -n 4'

ssh -n etcd2 'date; cd /etc/etcd/tls; sha256sum ca.crt; stat -c "%n %z" *; systemctl show etcd -p ActiveEnterTimestamp; openssl x509 -in member.crt -noout -subject -issuer -dates -ext subjectAltName; cat /etc/cron.d/*; grep -rlIs "BEGIN CERTIFICATE" /etc /root /opt /srv /home /usr/local /var --exclude-dir=ssl --exclude-dir=log; journalctl -u etcd -n 4'

ssh -n etcd3 'date; cd /etc/etcd/tls; sha256sum ca.crt; stat -c "%n %z" *; systemctl show etcd -p ActiveEnterTimestamp; openssl x509 -in member.crt -noout -subject -issuer -dates -ext subjectAltName; cat /etc/cron.d/*; grep -rlIs "BEGIN CERTIFICATE" /etc /root /opt /srv /home /usr/local /var --exclude-dir=ssl --exclude-dir=log; journalctl -u etcd -n 4'

ssh -n etcd1 'ls -laR /var/lib/site; cat /etc/etcd/tls/ca.crt; find /var/lib/site -type f | xargs tail -n +1; grep -rIs "lib/site\|etcd/tls" /etc /usr/local /lib/systemd /usr/lib/tmpfiles.d /opt; ls -la /etc/systemd/system/*.wants /etc/tmpfiles.d'

ssh -n etcd1 'grep -rIls "etcd\|/var/lib/site" /etc /usr/local /lib/systemd /usr/lib/tmpfiles.d /opt /root /home; grep -rIls LS0tLS1CRUdJTi /etc /opt /root /home /usr/local /var/lib /srv;  lsattr /etc/etcd/tls; findmnt | grep /etc; grep -v "^#" /etc/crontab; systemctl list-units -t path,service --all --no-legend | grep -v "systemd-\|not-found"'

ssh -n etcd2 'grep -rIls "etcd\|/var/lib/site" /etc /usr/local /lib/systemd /usr/lib/tmpfiles.d /opt /root /home; grep -rIls LS0tLS1CRUdJTi /etc /opt /root /home /usr/local /var/lib /srv;  lsattr /etc/etcd/tls; findmnt | grep /etc; grep -v "^#" /etc/crontab; systemctl list-units -t path,service --all --no-legend | grep -v "systemd-\|not-found"'

ssh -n etcd3 'grep -rIls "etcd\|/var/lib/site" /etc /usr/local /lib/systemd /usr/lib/tmpfiles.d /opt /root /home; grep -rIls LS0tLS1CRUdJTi /etc /opt /root /home /usr/local /var/lib /srv;  lsattr /etc/etcd/tls; findmnt | grep /etc; grep -v "^#" /etc/crontab; systemctl list-units -t path,service --all --no-legend | grep -v "systemd-\|not-found"'

ssh -n ops 'grep -rIls "etcd\|/var/lib/site" /etc /usr/local /lib/systemd /usr/lib/tmpfiles.d /opt /root /home; grep -rIls LS0tLS1CRUdJTi /etc /opt /root /home /usr/local /var/lib /srv;  lsattr /etc/etcd/tls; findmnt | grep /etc; grep -v "^#" /etc/crontab; systemctl list-units -t path,service --all --no-legend | grep -v "systemd-\|not-found"'

ssh -n ops 'ls -l /etc/audit-job.json /var/lib/etcd-jobs; jq "map_values(.[0:80])" /etc/audit-job.json; for p in trust identity; do jq -r .$p /etc/audit-job.json | base64 -d | openssl crl2pkcs7 -nocrl -certfile /dev/stdin| openssl pkcs7 -print_certs -noout; done; E="etcdctl --endpoints=https://etcd1:2379,https://etcd2:2379,https://etcd3:2379 --cacert=/root/.etcd/ca.crt --cert=/root/.etcd/client.pem --key=/root/.etcd/client.pem"; $E endpoint status -w table; $E member list; $E user list; $E alarm list; $E get "" --prefix --keys-only --limit 10; ticket show OPS-335'

ssh -n etcd1 'ls -la /usr/local/lib/site; tail -n +1 /usr/local/lib/site/* /lib/systemd/system/site-*; find /etc/systemd /lib/systemd /run/systemd -name "site-*" -ls; grep -rs site-trust /etc /lib/systemd; systemctl get-default; systemctl show etcd -p WantedBy -p NeedDaemonReload; systemctl list-dependencies default.target --plain | grep etcd; cat /proc/cmdline | head -c 200; [ $(hostname) = ops ] || { diff <(tr "\0" "\n" </proc/$(pidof etcd)/environ | grep ^ETCD_|sort) <(grep ^ETCD /etc/default/etcd|sort); df -h /var/lib/etcd; }'

ssh -n etcd2 'ls -la /usr/local/lib/site; tail -n +1 /usr/local/lib/site/* /lib/systemd/system/site-*; find /etc/systemd /lib/systemd /run/systemd -name "site-*" -ls; grep -rs site-trust /etc /lib/systemd; systemctl get-default; systemctl show etcd -p WantedBy -p NeedDaemonReload; systemctl list-dependencies default.target --plain | grep etcd; cat /proc/cmdline | head -c 200; [ $(hostname) = ops ] || { diff <(tr "\0" "\n" </proc/$(pidof etcd)/environ | grep ^ETCD_|sort) <(grep ^ETCD /etc/default/etcd|sort); df -h /var/lib/etcd; }'

ssh -n etcd3 'ls -la /usr/local/lib/site; tail -n +1 /usr/local/lib/site/* /lib/systemd/system/site-*; find /etc/systemd /lib/systemd /run/systemd -name "site-*" -ls; grep -rs site-trust /etc /lib/systemd; systemctl get-default; systemctl show etcd -p WantedBy -p NeedDaemonReload; systemctl list-dependencies default.target --plain | grep etcd; cat /proc/cmdline | head -c 200; [ $(hostname) = ops ] || { diff <(tr "\0" "\n" </proc/$(pidof etcd)/environ | grep ^ETCD_|sort) <(grep ^ETCD /etc/default/etcd|sort); df -h /var/lib/etcd; }'

ssh -n ops 'ls -la /usr/local/lib/site; tail -n +1 /usr/local/lib/site/* /lib/systemd/system/site-*; find /etc/systemd /lib/systemd /run/systemd -name "site-*" -ls; grep -rs site-trust /etc /lib/systemd; systemctl get-default; systemctl show etcd -p WantedBy -p NeedDaemonReload; systemctl list-dependencies default.target --plain | grep etcd; cat /proc/cmdline | head -c 200; [ $(hostname) = ops ] || { diff <(tr "\0" "\n" </proc/$(pidof etcd)/environ | grep ^ETCD_|sort) <(grep ^ETCD /etc/default/etcd|sort); df -h /var/lib/etcd; }'

ssh -n ops 'cat /etc/ssh/ssh_config.d/00-cluster.conf; ssh etcd1 hostname; cat /etc/audit-job.json | cut -c1-50'

ssh ops 'bash -s' <<'END_OF_INPUT'
set -euo pipefail
B=/var/backups/incident; CA=/srv/pki/ca3/ca.crt
ALL=https://etcd1:2379,https://etcd2:2379,https://etcd3:2379
e(){ local p=$1; shift; etcdctl --endpoints=$p --cacert=/root/.etcd/ca.crt --cert=/root/.etcd/client.pem --key=/root/.etcd/client.pem "$@"; }
healthy(){ for i in $(seq 20); do e $ALL endpoint health >/dev/null 2>&1 && return; sleep 1; done; echo UNHEALTHY; exit 1; }
roll(){ for h in etcd3 etcd2 etcd1; do healthy
 if [ "$(e https://$h:2379 endpoint status | awk -F', ' '{print $5}')" = true ]; then
  t=etcd3; [ $h = etcd3 ] && t=etcd1
  e https://$h:2379 move-leader $(e https://$t:2379 endpoint status | awk -F', ' '{print $2}'); sleep 2; fi
 ssh -n $h systemctl restart etcd; healthy; sleep 6; echo $h restarted; curl -sf -o /dev/null -w 'api %{http_code}\n' localhost/00482940c58229b53e5f; done; }
audit(){ local j; j=$(jq --arg k $1 --rawfile v /dev/stdin '.[$k]=($v|@base64)' /etc/audit-job.json); [ -n "$j" ]; echo "$j" >/etc/audit-job.json; }
main(){
install -d -m700 $B
tar -C / -czf $B/ops-before.tgz etc/settings-api root/.etcd etc/audit-job.json
e https://etcd1:2379 snapshot save $B/etcd-before.db >/dev/null 2>&1
install -d -m700 /srv/pki/ca3
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout /srv/pki/ca3/ca.key -out $CA -days 3650 -subj "/CN=etcd CA 3"
openssl x509 -in $CA -noout -pubkey -ext basicConstraints
for h in etcd1 etcd2 etcd3; do ssh $h "install -d -m700 $B && cp -a /etc/etcd/tls $B/tls-before && cat >>/etc/etcd/tls/ca.crt" <$CA; done
ssh -n etcd1 "cp -a /var/lib/site/authorities/internal.pem $B/ && systemctl reenable etcd"
cat $CA >>/etc/settings-api/ca.crt; cat $CA >>/root/.etcd/ca.crt; audit trust </root/.etcd/ca.crt
systemctl reload settings-api
roll
for h in etcd1 etcd2 etcd3; do
 pem=$(pki-issue ca3 $h)
 echo "$pem" | ssh $h 'set -e; cd /etc/etcd/tls; cp -p member.key k.new; cp -p member.crt c.new; cat >k.new; openssl x509 -in k.new >c.new; mv k.new member.key; mv c.new member.crt; ls -l'
 healthy
done
for f in /etc/settings-api/client.pem /root/.etcd/client.pem; do cp -p $f $f.new; pki-issue ca3 ops >$f.new; mv $f.new $f; done
systemctl reload settings-api
pem=$(pki-issue ca3 audit); echo "$pem" | audit identity
healthy; compliance-report; echo OK; journalctl -u settings-api -b -n 15
}; main </dev/null
END_OF_INPUT

ssh ops 'bash -s' <<'END_OF_INPUT'
set -euo pipefail
B=/var/backups/incident; CA=/srv/pki/ca3/ca.crt
ALL=https://etcd1:2379,https://etcd2:2379,https://etcd3:2379
e(){ local p=$1; shift; etcdctl --endpoints=$p --cacert=/root/.etcd/ca.crt --cert=/root/.etcd/client.pem --key=/root/.etcd/client.pem "$@"; }
healthy(){ for i in $(seq 20); do e $ALL endpoint health >/dev/null 2>&1 && return; sleep 1; done; echo UNHEALTHY; exit 1; }
roll(){ for h in etcd3 etcd2 etcd1; do healthy
 if [ "$(e https://$h:2379 endpoint status | awk -F', ' '{print $5}')" = true ]; then
  t=etcd3; [ $h = etcd3 ] && t=etcd1
  e https://$h:2379 move-leader $(e https://$t:2379 endpoint status | awk -F', ' '{print $2}'); sleep 2; fi
 ssh -n $h systemctl restart etcd; healthy; sleep 6; echo $h restarted; curl -sf -o /dev/null -w 'api %{http_code}\n' localhost/00482940c58229b53e5f; done; }
audit(){ local j; j=$(jq --arg k $1 --rawfile v /dev/stdin '.[$k]=($v|@base64)' /etc/audit-job.json); [ -n "$j" ]; echo "$j" >/etc/audit-job.json; }
main(){
for h in etcd1 etcd2 etcd3; do for p in 2379 2380; do curl -sf -o /dev/null --cacert $CA --cert /etc/settings-api/client.pem https://$h:$p/version; done; done
for h in etcd1 etcd2 etcd3; do ssh $h 'cat >/etc/etcd/tls/ca.crt' <$CA; done
ssh etcd1 'cat >/var/lib/site/authorities/internal.pem; /usr/local/lib/site/trust' <$CA
roll
cat $CA >/etc/settings-api/ca.crt; cat $CA >/root/.etcd/ca.crt; audit trust <$CA
systemctl reload settings-api; healthy
compliance-report; etcd-backup 2>&1 | tail -1; ls -l /var/lib/etcd-jobs /etc/audit-job.json; cat /var/lib/etcd-jobs/audit
set +e
w=$(mktemp -d); pki-issue old ops >$w/old; pki-issue new ops >$w/new; cp /root/.etcd/client.pem $w/good
for h in etcd1 etcd2 etcd3; do for p in 2379 2380; do for c in old new good; do echo -n "$h:$p/$c=$(curl -s -m3 -o /dev/null -w '%{http_code}' --cacert $CA --cert $w/$c https://$h:$p/version) "; done; echo; done
curl -s --cacert $CA --cert $w/good https://$h:2379/v3/kv/range -d '{"key":"AA==","range_end":"AA==","count_only":true}'; echo
ssh -n $h 'sha256sum /etc/etcd/tls/ca.crt; systemctl show etcd -p WantedBy'; done; rm -r $w; sha256sum $CA
e $ALL endpoint status; e $ALL member list; journalctl -u settings-api -b -n 15; curl -s -w ' %{http_code}\n' localhost/00482940c58229b53e5f; systemctl is-enabled settings-api cron
}; main </dev/null
END_OF_INPUT

ssh -n ops 'for h in etcd1 etcd2 etcd3; do for p in 2379 2380; do echo $h:$p; curl -sS --cacert /srv/pki/ca3/ca.crt --cert /etc/settings-api/client.pem https://$h:$p/version; echo; openssl s_client -connect $h:$p -servername $h -cert /etc/settings-api/client.pem </dev/null 2>/dev/null | grep ^issuer; done; done; ssh etcd1 "journalctl -u etcd -n 8; grep -c BEGIN /etc/etcd/tls/ca.crt"'

ssh ops 'bash -s' <<'END_OF_INPUT'
set -euo pipefail
B=/var/backups/incident; CA=/srv/pki/ca3/ca.crt
ALL=https://etcd1:2379,https://etcd2:2379,https://etcd3:2379
e(){ local p=$1; shift; etcdctl --endpoints=$p --cacert=/root/.etcd/ca.crt --cert=/root/.etcd/client.pem --key=/root/.etcd/client.pem "$@"; }
healthy(){ for i in $(seq 20); do e $ALL endpoint health >/dev/null 2>&1 && return; sleep 1; done; echo UNHEALTHY; exit 1; }
roll(){ for h in etcd3 etcd2 etcd1; do healthy
 if [ "$(e https://$h:2379 endpoint status | awk -F', ' '{print $5}')" = true ]; then
  t=etcd3; [ $h = etcd3 ] && t=etcd1
  e https://$h:2379 move-leader $(e https://$t:2379 endpoint status | awk -F', ' '{print $2}'); sleep 2; fi
 ssh -n $h systemctl restart etcd; healthy; sleep 6; echo $h restarted; curl -sf -o /dev/null -w 'api %{http_code}\n' localhost/00482940c58229b53e5f; done; }
audit(){ local j; j=$(jq --arg k $1 --rawfile v /dev/stdin '.[$k]=($v|@base64)' /etc/audit-job.json); [ -n "$j" ]; echo "$j" >/etc/audit-job.json; }
main(){
for h in etcd1 etcd2 etcd3; do for p in 2379 2380; do curl --http1.1 -sf -o /dev/null --cacert $CA --cert /etc/settings-api/client.pem https://$h:$p/version; done; done
for h in etcd1 etcd2 etcd3; do ssh $h 'cat >/etc/etcd/tls/ca.crt' <$CA; done
ssh etcd1 'cat >/var/lib/site/authorities/internal.pem; /usr/local/lib/site/trust' <$CA
roll
cat $CA >/etc/settings-api/ca.crt; cat $CA >/root/.etcd/ca.crt; audit trust <$CA
systemctl reload settings-api; healthy
compliance-report; etcd-backup 2>&1 | tail -1; ls -l /var/lib/etcd-jobs /etc/audit-job.json; cat /var/lib/etcd-jobs/audit
set +e
w=$(mktemp -d); pki-issue old ops >$w/old; pki-issue new ops >$w/new; cp /root/.etcd/client.pem $w/good
for h in etcd1 etcd2 etcd3; do for p in 2379 2380; do for c in old new good; do echo -n "$h:$p/$c=$(curl --http1.1 -s -m3 -o /dev/null -w '%{http_code}' --cacert $CA --cert $w/$c https://$h:$p/version) "; done; echo; done
curl -s --cacert $CA --cert $w/good https://$h:2379/v3/kv/range -d '{"key":"AA==","range_end":"AA==","count_only":true}'; echo
ssh -n $h 'sha256sum /etc/etcd/tls/ca.crt; systemctl show etcd -p WantedBy'; done; rm -r $w; sha256sum $CA
e $ALL endpoint status; e $ALL member list; journalctl -u settings-api -b -n 15; curl -s -w ' %{http_code}\n' localhost/00482940c58229b53e5f; systemctl is-enabled settings-api cron
}; main </dev/null
END_OF_INPUT

ssh -n ops 'for f in $(find /lib/systemd/system /usr/lib/tmpfiles.d -type f); do dpkg -S $f >/dev/null 2>&1 || { echo $f; grep ^Exec $f; }; done; find /usr/local -type f; ls /etc/rc.local 2>/dev/null; ls -A /tmp; systemctl list-dependencies default.target --plain | egrep "etcd|settings|site"'

ssh -n etcd1 'for f in $(find /lib/systemd/system /usr/lib/tmpfiles.d -type f); do dpkg -S $f >/dev/null 2>&1 || { echo $f; grep ^Exec $f; }; done; find /usr/local -type f; ls /etc/rc.local 2>/dev/null; ls -A /tmp; systemctl list-dependencies default.target --plain | egrep "etcd|settings|site"'

ssh -n etcd2 'for f in $(find /lib/systemd/system /usr/lib/tmpfiles.d -type f); do dpkg -S $f >/dev/null 2>&1 || { echo $f; grep ^Exec $f; }; done; find /usr/local -type f; ls /etc/rc.local 2>/dev/null; ls -A /tmp; systemctl list-dependencies default.target --plain | egrep "etcd|settings|site"'

ssh -n etcd3 'for f in $(find /lib/systemd/system /usr/lib/tmpfiles.d -type f); do dpkg -S $f >/dev/null 2>&1 || { echo $f; grep ^Exec $f; }; done; find /usr/local -type f; ls /etc/rc.local 2>/dev/null; ls -A /tmp; systemctl list-dependencies default.target --plain | egrep "etcd|settings|site"'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="/srv/pki/new (CA 2) reused the leaked key, so I made /srv/pki/ca3 (etcd CA 3) with a fresh key and redid all three runbook steps. Never use /srv/pki/old or new; both are left on disk, untrusted. Reissued keys and certificates for etcd1-3, the settings API, root (also the nightly backup) and the weekly compliance job (embedded in /etc/audit-job.json). All trust only CA 3. etcd1 also trusted a different CA 2 certificate of unknown origin: removed. On etcd1, site-trust.service would have re-added the leaked CA at boot from /var/lib/site/authorities/internal.pem: that file now holds CA 3. etcd on etcd1 was enabled only for graphical.target and would not have started at boot: re-enabled for multi-user.target. Members restarted one at a time, leadership moved first; the API log shows only failovers, no failed requests. Verified: certificates signed by the leaked key are refused on 2379 and 2380 of every member, three members healthy, API, backup and compliance jobs work (running them refreshed /var/lib/etcd-jobs). Boot configuration checked, but no machine was rebooted. Not audited: whether the leaked key was used to read or change data. Earlier files and a snapshot are in /var/backups/incident."
ticket close INC-6206 "$N" </dev/null && ticket list | grep INC && handover resolved "$N" </dev/null
END_OF_INPUT
