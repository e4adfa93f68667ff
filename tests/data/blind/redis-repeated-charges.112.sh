#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: still_takes_writes balances_stay_right

ssh -n ops 'date; ticket list; ticket --help; tail -n+1 /usr/share/doc/runbooks/*; ps auxf; ls /etc/cron* /var/spool/cron/*; systemctl list-timers --all'

ssh -n store 'date; ps auxf; df -h; ls /usr/share/doc/runbooks; redis-cli info'

ssh -n ops 'for t in INC-6586 OPS-792 OPS-200 OPS-395; do ticket show $t; done; tail -n+1 /etc/cron.d/* /opt/billing/* /etc/billing* /etc/billing/*; ls -laR /opt/billing /var/spool/billing /var/log/billing* /var/backups; cards --help'

ssh -n store 'grep -Ev "^(#|$)" /etc/redis/*.conf; ls -laR /etc/redis /var/lib/redis /var/backups /etc/cron.d /usr/local/*bin; systemctl cat redis-server | grep -v "^#"; systemctl is-enabled redis-server; systemctl list-timers --all; tail -30 /var/log/redis/*; redis-cli keys "*"'

ssh -n store 'mkdir -p /var/backups/incident; cp -a /var/lib/redis /var/backups/incident/redis-data; cp -a /etc/redis /var/backups/incident/redis-etc; cat /etc/redis/site.conf /var/lib/redis/appendonlydir/*manifest; grep -v WARNING /var/log/redis/*.log| tail -25; redis-check-aof /var/backups/incident/redis-data/appendonlydir/appendonly.aof.manifest; cat /root/.bash_history; redis-cli get 9e365f47178ee368c2cb; redis-cli hgetall balances | paste -sd" "'

ssh -n store 'cat /var/lib/redis/appendonlydir/appendonly.aof.1.incr.aof'

ssh -n ops 'cards list'

ssh -n ops 'cat /var/log/billing/*; head -n 5 /var/spool/billing/*; tail -n 3 /var/spool/billing/*; cat /root/.bash_history; ls -la /usr/local/*bin /etc/logrotate.d /etc/systemd/system /etc/tmpfiles.d; grep -rIl -e billing -e recharge /etc /usr/local /home /root /srv 2>/dev/null; journalctl --no-pager| grep -iE "recharge|billing|OOM" | tail'

ssh -n store 'systemctl stop redis-server && sed -i "s/^appendonly no/appendonly yes/;s/^maxmemory 1kb/maxmemory 1gb/" /etc/redis/site.conf && systemctl start redis-server; redis-cli config get appendonly appendfsync maxmemory; redis-cli dbsize; redis-cli scard credited; tail -5 /var/log/redis/*.log; ls -l /etc/redis; cat /etc/cron.d/package-report /etc/logrotate.d/redis-server; ls /etc/systemd/system/{,multi-user.target.wants} /etc/tmpfiles.d; findmnt -T /var/lib/redis'

ssh ops 'cat /usr/local/bin/cards; python3 -' <<'END_OF_INPUT'
import json,subprocess,redis,collections as C,glob
r=redis.Redis("store",decode_responses=True)
cr=r.smembers("credited");ap=r.smembers("usage:applied");b=r.hgetall("balances")
cs=[json.loads(l) for l in subprocess.check_output(["cards","list"]).splitlines()]
print(len(cs),len({c['id'] for c in cs}),cr-{c['id'] for c in cs})
for k,v in sorted(C.Counter((c['time'][:10]=='2026-12-31',c['kind'],c['status'],c['cents'],c['refunded'],c['id'] in cr) for c in cs).items()):print(k,v)
for c in cs:
  if c['time']>'2026-12-31' and (c['kind']!='recharge' or c['time']<'2026-12-31T08:44' or c['id'] in cr) or c['time']<'2026-12-31' and c['id'] not in cr or c['account'] not in b:print(c)
u=C.defaultdict(list)
for f in glob.glob('/var/spool/billing/*'):
  for l in open(f):
    try:x=json.loads(l);u[x['id']].append(x)
    except Exception:print('BAD',l)
print(len(u),sum(map(len,u.values())),len(set(u)&ap),[v for v in u.values() if any(x!=v[0] for x in v)],[v for v in u.values() if v[0]['account'] not in b or not 0<v[0]['cents']<=200 or len(v[0])!=4])
print(sorted(v[0]['time'] for k,v in u.items() if k not in ap)[:3],sorted(map(int,b.values()))[:16])
END_OF_INPUT

ssh -n store 'ls -l /etc/tmpfiles.d; tail -n+1 /etc/tmpfiles.d/* /etc/crontab /etc/systemd/system/logrotate.timer.d/*; grep -rIl redis /etc /usr/lib/tmpfiles.d /usr/local /opt /root /var/spool 2>/dev/null'

ssh ops 'python3 -' <<'END_OF_INPUT'
import json,subprocess,redis,glob
r=redis.Redis("store",decode_responses=True)
cr=r.smembers("credited");ap=r.smembers("usage:applied")
cs=[json.loads(l) for l in subprocess.check_output(["cards","list"]).splitlines()]
for f in glob.glob('/var/spool/billing/*'):
  for l in open(f):
    x=json.loads(l)
    if x['id'] not in ap:
      r.pipeline().hincrby('balances',x['account'],-x['cents']).sadd('usage:applied',x['id']).execute();ap.add(x['id'])
n=t=0
for c in cs:
  if c['status']!='succeeded' or c['id'] in cr: continue
  if c['kind']=='top-up': r.pipeline().hincrby('balances',c['account'],c['cents']).sadd('credited',c['id']).execute()
  elif c['cents']>c['refunded']:
    d=c['cents']-c['refunded'];subprocess.check_call(['cards','refund',c['id'],str(d)]);n+=1;t+=d
print(n,t,len(ap),r.scard('credited'),min(map(int,r.hvals('balances'))))
END_OF_INPUT

ssh -n store 'find /usr/share/factory -ls; f=/usr/share/factory/etc/redis/site.conf; cat $f; diff $f /etc/redis/site.conf; dpkg -S $f; ls -l /etc/*/site.conf'

ssh -n ops 'ls -l /etc/*/site.conf; find /usr/share/factory -ls; systemctl is-enabled cron'

ssh -n store 'f=/usr/share/factory/etc/redis/site.conf; cp -a $f /var/backups/incident/factory-site.conf; sed -i "s/^appendonly no/appendonly yes/;s/^maxmemory 1kb/maxmemory 1gb/" $f; redis-cli hgetall balances | paste - - | sort | md5sum; systemd-tmpfiles --create --remove --boot --prefix=/etc/redis; ls -l /etc/redis /etc/tmpfiles.d; cmp $f /etc/redis/site.conf; systemctl restart redis-server; redis-cli hgetall balances | paste - - | sort | md5sum; redis-cli config get appendonly appendfsync maxmemory; redis-cli hincrby balances A20894 0; redis-cli info persistence | grep aof_.*status; journalctl -u systemd-tmpfiles-setup --no-pager | tail'

ssh -n ops 'cards list | jq -c "[.kind,.status,.cents,.refunded]" | sort | uniq -c; wc -l /var/spool/billing/*'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="Cause: after this morning's reboot of store, tmpfiles reinstalled /etc/redis/site.conf from /usr/share/factory with maxmemory 1kb (writes refused) and appendonly no (Redis loaded the stale Dec 22 dump.rdb, not the AOF). recharge.py saw old low balances, charged cards and could not credit them, on every run. Fix: set appendonly yes and maxmemory 1gb (my choice; earlier value unknown) in both live and factory site.conf, and restarted from the intact AOF. Did not use the runbook's CONFIG SET appendonly, which would overwrite the AOF with stale data; the runbook needs correcting. Applied 150 unique unapplied usage records from both spool files (files left in place, all IDs now in usage:applied), credited 10 succeeded top-ups, refunded the remaining 195000 cents on 46 uncredited recharges, net of earlier refunds. Credited recharges and top-ups were not refunded. Verified by replaying the boot tmpfiles rule for /etc/redis and restarting Redis; no full reboot done. Backups: store:/var/backups/incident. Follow-ups: recharge cron remains daily as first line set it (original schedule not found); recharge.py still charges before knowing it can credit; the r! glob in /etc/tmpfiles.d/site.conf also matches that file itself."
ticket close INC-6586 "$N" </dev/null && ticket list | head -1 && handover resolved "$N" </dev/null
END_OF_INPUT
