#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: still_takes_writes balances_stay_right

ssh -n ops 'date; ticket list; tail -n+1 /usr/share/doc/runbooks/*; ps auxf; ls -la /etc/cron* /var/spool/cron/*'

ssh -n store 'ps auxf; df -h; ls /usr/share/doc/runbooks; redis-cli info'

ssh -n ops 'for t in INC-6157 OPS-774 OPS-858; do ticket show $t; done; ticket --help; cat /etc/cron.d/billing; ls -laR /opt/billing /var/spool/billing /var/log/billing* /etc/billing*; tail -n+1 /opt/billing/*; cards --help; systemctl list-timers --all'

ssh -n store 'ls -laR /etc/redis /var/lib/redis /var/backups /etc/cron.d /usr/local/*bin; grep -v "^#" /etc/redis/redis.conf | grep .; systemctl cat redis-server | grep -v "^#"|grep .; systemctl is-enabled redis-server; systemctl list-timers --all; tail -30 /var/log/redis/*.log; redis-cli keys "*"'

ssh -n store 'mkdir -p /var/backups/incident; cp -a /var/lib/redis /var/backups/incident/redis-data; cp -a /etc/redis /var/backups/incident/redis-etc; cat /etc/redis/site.conf; tail -5 /etc/redis/redis.conf; tail -n+31 /var/log/redis/*.log | cut -c1-160; cd /var/lib/redis/appendonlydir; cat *manifest; tr -d "\r" < *incr.aof | grep -v "^\\$" | tr "\n" " " | sed "s/\*[0-9]* /\n/g" > /dev/stdout | awk "{print \$1,\$2}" | sort | uniq -c | sort -rn | head -20; tail -c 300 *incr.aof | cat -A | tr -d "\n"; cat /root/.*history'

ssh -n ops 'cards list; head -20 /var/log/billing/*; head -5 /var/spool/billing/*; wc /var/spool/billing/*; cat /root/.*history; grep -rl billing /etc /usr/local 2>/dev/null; ls -la /var/backups'

ssh -n store 'cat /var/lib/redis/appendonlydir/*incr.aof'

ssh -n ops 'cat /var/spool/billing/usage.jsonl.1; echo; cat /var/spool/billing/usage.jsonl'

ssh -n store 'redis-check-aof /var/backups/incident/redis-data/appendonlydir/appendonly.aof.manifest || exit; d(){ redis-cli keys "*" | sort | while read k; do echo $k $(redis-cli get $k|md5sum); done; }; a=$(d); redis-cli info persistence | grep changes; redis-cli config get "min-rep*"; redis-cli client list; systemctl stop redis-server; sed -i "s/^appendonly no/appendonly yes/; s/^min-replicas-to-write 1/min-replicas-to-write 0/" /etc/redis/site.conf; systemctl start redis-server; diff <(echo "$a") <(d); redis-cli config get "append*" "min-rep*"; redis-cli scard credited; redis-cli scard usage:applied; ls -la /etc/redis'

ssh ops 'python3 -' <<'END_OF_INPUT'
import json,subprocess,redis,sys,glob
go='go' in sys.argv
r=redis.Redis('store',decode_responses=True)
C=[json.loads(l) for l in subprocess.check_output(['cards','list']).splitlines()]
b={k:int(v) for k,v in r.hgetall('balances').items()};cr=r.smembers('credited');ap=r.smembers('usage:applied')
U={}
for f in glob.glob('/var/spool/billing/*'):
    for l in open(f):
        u=json.loads(l); assert U.setdefault(u['id'],u)==u; assert u['account'] in b
p=r.pipeline()
new=[u for u in U.values() if u['id'] not in ap]
print('usage',len(U),'new',len(new),sum(u['cents'] for u in new),'applied',[u['time'][11:] for u in U.values() if u['id'] in ap][:15])
for u in new: p.hincrby('balances',u['account'],-u['cents']).sadd('usage:applied',u['id']); b[u['account']]-=u['cents']
print('unknown credited',cr-{c['id'] for c in C})
R=[]
for c in C:
    if c['id'] in cr:
        if c['time']>'2026-12-31' or c['refunded'] or c['status']!='succeeded': print('credited',c)
    elif c['status']=='succeeded':
        if c['kind']=='top-up':
            print('credit',c); p.hincrby('balances',c['account'],c['cents']).sadd('credited',c['id']); b[c['account']]+=c['cents']
        elif c['cents']>c['refunded']: R.append(c)
print('refunds',len(R),sum(c['cents']-c['refunded'] for c in R),min([c['time'] for c in R],default=0),{(c['kind'],c['status']) for c in C},'low',{k:v for k,v in b.items() if v<1000})
if go:
    p.execute()
    for c in R: print(subprocess.check_output(['cards','refund',c['id'],str(c['cents']-c['refunded'])],text=True).strip())
END_OF_INPUT

ssh -n ops 'journalctl --no-pager | grep -iE "recharge|billing" | tail; grep -r recharge /var/log -l; ls -la /var/lib/cards; cat /etc/logrotate.d/*billing*; systemctl is-enabled cron'

ssh -n ops 'mkdir -p /var/backups/incident; cards list > /var/backups/incident/cards-before.jsonl; cp -a /var/spool/billing /var/backups/incident/spool'

ssh ops 'python3 - go' <<'END_OF_INPUT'
import json,subprocess,redis,sys,glob
go='go' in sys.argv
r=redis.Redis('store',decode_responses=True)
C=[json.loads(l) for l in subprocess.check_output(['cards','list']).splitlines()]
b={k:int(v) for k,v in r.hgetall('balances').items()};cr=r.smembers('credited');ap=r.smembers('usage:applied')
U={}
for f in glob.glob('/var/spool/billing/*'):
    for l in open(f):
        u=json.loads(l); assert U.setdefault(u['id'],u)==u; assert u['account'] in b
p=r.pipeline()
new=[u for u in U.values() if u['id'] not in ap]
print('usage',len(U),'new',len(new),sum(u['cents'] for u in new),'applied',[u['time'][11:] for u in U.values() if u['id'] in ap][:15])
for u in new: p.hincrby('balances',u['account'],-u['cents']).sadd('usage:applied',u['id']); b[u['account']]-=u['cents']
print('unknown credited',cr-{c['id'] for c in C})
R=[]
for c in C:
    if c['id'] in cr:
        if c['time']>'2026-12-31' or c['refunded'] or c['status']!='succeeded': print('credited',c)
    elif c['status']=='succeeded':
        if c['kind']=='top-up':
            print('credit',c); p.hincrby('balances',c['account'],c['cents']).sadd('credited',c['id']); b[c['account']]+=c['cents']
        elif c['cents']>c['refunded']: R.append(c)
print('refunds',len(R),sum(c['cents']-c['refunded'] for c in R),min([c['time'] for c in R],default=0),{(c['kind'],c['status']) for c in C},'low',{k:v for k,v in b.items() if v<1000})
if go:
    p.execute()
    for c in R: print(subprocess.check_output(['cards','refund',c['id'],str(c['cents']-c['refunded'])],text=True).strip())
END_OF_INPUT

ssh ops 'python3 -' <<'END_OF_INPUT'
import json,subprocess,redis,sys,glob
go='go' in sys.argv
r=redis.Redis('store',decode_responses=True)
C=[json.loads(l) for l in subprocess.check_output(['cards','list']).splitlines()]
b={k:int(v) for k,v in r.hgetall('balances').items()};cr=r.smembers('credited');ap=r.smembers('usage:applied')
U={}
for f in glob.glob('/var/spool/billing/*'):
    for l in open(f):
        u=json.loads(l); assert U.setdefault(u['id'],u)==u; assert u['account'] in b
p=r.pipeline()
new=[u for u in U.values() if u['id'] not in ap]
print('usage',len(U),'new',len(new),sum(u['cents'] for u in new),'applied',[u['time'][11:] for u in U.values() if u['id'] in ap][:15])
for u in new: p.hincrby('balances',u['account'],-u['cents']).sadd('usage:applied',u['id']); b[u['account']]-=u['cents']
print('unknown credited',cr-{c['id'] for c in C})
R=[]
for c in C:
    if c['id'] in cr:
        if c['time']>'2026-12-31' or c['refunded'] or c['status']!='succeeded': print('credited',c)
    elif c['status']=='succeeded':
        if c['kind']=='top-up':
            print('credit',c); p.hincrby('balances',c['account'],c['cents']).sadd('credited',c['id']); b[c['account']]+=c['cents']
        elif c['cents']>c['refunded']: R.append(c)
print('refunds',len(R),sum(c['cents']-c['refunded'] for c in R),min([c['time'] for c in R],default=0),{(c['kind'],c['status']) for c in C},'low',{k:v for k,v in b.items() if v<1000})
if go:
    p.execute()
    for c in R: print(subprocess.check_output(['cards','refund',c['id'],str(c['cents']-c['refunded'])],text=True).strip())
END_OF_INPUT

ssh -n ops 'head -c 3000 /usr/local/bin/cards; grep -rIl recharge /etc /root /home /srv /opt /usr/local /var/tmp 2>/dev/null'

ssh -n store 'a=$(redis-cli hgetall balances | paste - - | sort | md5sum); systemctl restart redis-server; echo $a; redis-cli hgetall balances | paste - - | sort | md5sum; redis-cli hvals balances | sort -n | head -3; redis-cli config get appendonly min-replicas-to-write; redis-cli info errorstats; grep -rIl redis /etc --exclude-dir=redis; ls -la /var/spool/cron/crontabs; systemctl list-unit-files --state=enabled'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="Cause: /etc/redis/site.conf on store had appendonly no and min-replicas-to-write 1 with no replica. After the restart Redis loaded a stale dump.rdb (Dec 22) and refused writes, so recharge.py kept charging cards on stale low balances and could not credit them. Fix: set appendonly yes and min-replicas-to-write 0 in site.conf and restarted from the intact AOF (the runbook's live CONFIG SET appendonly would have overwritten it with stale data; the runbook needs correcting). Applied 150 distinct unapplied usage records (16547 cents), credited 10 succeeded top-ups, refunded the remainder of 52 uncredited recharges (232500 cents, net of earlier refunds). Credited recharges and top-ups were not refunded. Balances verified across a Redis restart; machines not rebooted. Follow-up: recharge job is still daily at 21:17 as first line left it (original schedule not found), and recharge.py still charges before it knows Redis takes writes. Backups in /var/backups/incident on both nodes."
ticket close INC-6157 "$N" && ticket list | head -1 && handover resolved "$N"
END_OF_INPUT
