#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: limits_hold bans_stay_right either_edge_can_fail

ssh -n ops 'date; ticket list; ticket --help; ticket show INC-6861; tail -n +1 /usr/share/doc/runbooks/*; cat /etc/hosts'

ssh -n ops 'for t in 427 649 799 724 950; do ticket show OPS-$t; echo; done; ls /etc/cron* /usr/local/*bin /root /opt /srv; systemctl list-timers --all'

ssh -n edge1 'date; ip -br a; ss -lntup; ps -eo user,pid,lstart,args; systemctl list-timers --all; systemctl --failed; ls -laR /etc/haproxy /etc/keepalived /etc/nginx/{conf.d,sites-enabled} /etc/cron.{d,daily} /usr/local/*bin /var/spool/cron; tail -n +1 /etc/haproxy/*.cfg /etc/keepalived/*.conf'

ssh -n edge2 'date; ip -br a; ss -lntup; ps -eo user,pid,lstart,args; systemctl list-timers --all; systemctl --failed; ls -laR /etc/haproxy /etc/keepalived /etc/nginx/{conf.d,sites-enabled} /etc/cron.{d,daily} /usr/local/*bin /var/spool/cron; tail -n +1 /etc/haproxy/*.cfg /etc/keepalived/*.conf'

ssh -n api 'date; ip -br a; ss -lntup; ps -eo user,pid,lstart,args; systemctl list-timers --all; systemctl --failed; ls -laR /etc/haproxy /etc/keepalived /etc/nginx/{conf.d,sites-enabled} /etc/cron.{d,daily} /usr/local/*bin /var/spool/cron; tail -n +1 /etc/haproxy/*.cfg /etc/keepalived/*.conf'

ssh -n api 'nginx -T 2>&1 | grep -vE "^\s*(#[^ ]|$)" | grep -vE "^\s+(application|image|video|audio|text)/"; tail -n +1 /etc/cron.d/* /usr/local/sbin/ban-abusers /etc/logrotate.d/nginx; ls -la /etc/nginx /var/log/nginx /var/backups; head -5 /var/log/nginx/*; systemctl is-enabled nginx cron'

ssh -n edge1 'systemctl is-enabled keepalived haproxy; systemctl status keepalived; systemctl cat keepalived; cat /etc/default/keepalived /etc/hosts /root/.bash_history; ls /etc/systemd/system; journalctl -u keepalived -n 20; nft list ruleset; ip r'

ssh -n edge2 'systemctl is-enabled keepalived haproxy; systemctl status keepalived; systemctl cat keepalived; cat /etc/default/keepalived /etc/hosts /root/.bash_history; ls /etc/systemd/system; journalctl -u keepalived -n 20; nft list ruleset; ip r'

ssh -n ops 'find /srv/base-config -not -path "*/.git/*" -type f; git -C /srv/base-config log --oneline'

ssh -n api 'ls -la /var/log/api /etc/nginx/bans /srv/documents /etc/logrotate.d; grep -r -A12 log/api /etc/logrotate.d; L(){ zcat -f /var/log/api/requests.log*; }; L | sort | sed -n "1,3p;\$p"; L | awk "{print substr(\$1,1,10),\$3,NF}" | sort | uniq -c; echo acct maxpersec when 429s banned;  L | awk "FNR==NR{b[\$1]=1;m[\$1]=0;next} {k=\$1\" \"\$2; if(++n[k]>m[\$2]){m[\$2]=n[k];w[\$2]=\$1}; if(\$3==429)r[\$2]++; if(\$3==403)f[\$2]++} END{for(a in m) if(b[a]||m[a]>8||r[a]) print a,m[a],w[a],r[a]+0,f[a]+0,b[a]?\"BANNED\":\"\"}" /etc/nginx/bans/automatic.map - | sort -k2n; journalctl --no-pager | grep -iE "ban|secur" | tail -20'

ssh -n ops 'for t in $(ticket list | cut -f1); do ticket show $t | grep -E "Title|Resol" | tr "\n" " "; echo; done'

ssh -n edge2 'set -e; curl -fsm3 -H "Authorization: Bearer test1.x" api/status; mkdir -p /var/backups/incident; cp -p /etc/haproxy/haproxy.cfg /var/backups/incident/; sed -i "s/server api api-mgmt:80/server api api:80/" /etc/haproxy/haproxy.cfg; haproxy -c -f /etc/haproxy/haproxy.cfg; systemctl reload haproxy; systemctl show haproxy -p Restart; tail -n +1 /etc/systemd/network/*'

ssh -n edge1 'curl -fsm3 -H "Authorization: Bearer test1.x" edge1/status && systemctl enable --now keepalived; journalctl --no-pager | grep -E "sudo|disable" | tail -5; tail -n +1 /etc/systemd/network/*'

ssh api 'bash -s' <<'END_OF_INPUT'
set -e
mkdir -p /var/backups/incident; cp -p /usr/local/sbin/ban-abusers /etc/nginx/bans/automatic.map /var/backups/incident/
cat > /usr/local/sbin/ban-abusers <<'E'
#!/bin/bash
# Bans every customer who sent more than 20 requests within one second of the clock (see the runbook; INC-6861).
# The list also holds security's bans, so this only ever adds to it.
list=/etc/nginx/bans/automatic.map
zcat -f /var/log/api/requests.log* | awk 'NF == 3 && $2 != "-" && $2 !~ /^(test|shop)/ && ++n[$2 " " $1] == 21 { print $2 " 1;" }' |
  sort -u - $list -o $list
systemctl reload nginx
E
sed -i -E '/^c(1293|2104|2938|3150|4437|4684|6898|7000|7143|7246|7722|8560|8694|9428|1343|2354|3145|4812) /d' /etc/nginx/bans/automatic.map
nginx -t; ban-abusers; cat /etc/nginx/bans/automatic.map
zcat -f /var/log/api/requests.log* | grep -E 'c3204|c4927'
END_OF_INPUT

ssh -n ops 'for h in 10.10.0.100 edge1 edge2; do echo "$h: "; for c in a b c; do for i in $(seq 15); do curl -sm2 -o /dev/null -w "%{http_code}\n" -H "Authorization: Bearer test$c$$${h//./}.x" $h/status; done | sort | uniq -c | xargs; done; done'

ssh -n edge1 'ip -br a; systemctl stop keepalived'

ssh -n edge2 'ip -br a'

ssh -n ops 'for h in 10.10.0.100 edge1 edge2; do echo "$h: "; for c in a b c; do for i in $(seq 15); do curl -sm2 -o /dev/null -w "%{http_code}\n" -H "Authorization: Bearer test$c$$${h//./}.x" $h/status; done | sort | uniq -c | xargs; done; done'

ssh -n edge1 'systemctl start keepalived; sleep 4; ip -br a; systemctl is-enabled keepalived'

ssh -n edge2 'ip -br a'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="Cause: keepalived was disabled on edge1, so after its reboot (OPS-724) the shared address stayed on edge2. edge2's HAProxy reached nginx by api-mgmt, from an address nginx does not trust as an edge, so all customers shared one 5/s bucket. ban-abusers banned on 429 counts rather than the runbook rule, so it banned the victims.
Fix: edge2 backend is now api:80; keepalived enabled and started on edge1; ban-abusers now bans for more than 20 requests in one clock second, so old logs do not re-ban victims. Limit unchanged.
Lifted 18 wrong bans (never above 20/s): c1293 c1343 c2104 c2354 c2938 c3145 c3150 c4437 c4684 c4812 c6898 c7000 c7143 c7246 c7722 c8560 c8694 c9428. Kept: security's c4695 c7542 c9329; abusers c1569 c3665 c4367 c5662 c6265; c3204 c4927 (banned before the incident, reason not in retained logs or tickets).
Verified per-customer limits through both edges and the shared address, failover and failback by stopping keepalived, and a run of the ban job. Reboots not tested. Backups in /var/backups/incident on api and edge2.
Follow-ups, unchanged: keepalived does not track HAProxy (systemd restarts it); no logrotate rule found for /var/log/api; security's bans share a file with automatic ones."
ticket close INC-6861 "$N" && handover resolved "$N"
END_OF_INPUT
