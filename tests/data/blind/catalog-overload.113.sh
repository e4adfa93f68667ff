#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: still_recovers

ssh -n ops 'date; ticket list; tail -n+1 /usr/share/doc/runbooks/*; ps auxf; ss -lntp; systemctl list-timers --all; ls /etc/cron* /var/spool/cron/* /opt /srv /usr/local/*bin'

ssh -n web 'date; ticket list; tail -n+1 /usr/share/doc/runbooks/*; ps auxf; ss -lntp; systemctl list-timers --all; ls /etc/cron* /var/spool/cron/* /opt /srv /usr/local/*bin'

ssh -n ops 'ticket --help; ticket show INC-6230; ls -la /opt/catalog /etc/catalog*; tail -n+1 /opt/catalog/* /etc/catalog* /etc/catalog/* /etc/cron.d/*; systemctl cat catalog redis-server cache; systemctl list-unit-files --state=enabled; grep -v "^#" /etc/redis/redis.conf | grep .; find /srv/base-config -not -path "*/.git/*"; journalctl -u catalog -n 20'

ssh -n web 'ls -la /opt/storefront; tail -n+1 /opt/storefront/* /etc/storefront* /etc/storefront/* /etc/cron.d/*; systemctl cat storefront; systemctl list-unit-files --state=enabled; journalctl -u storefront -n 20; curl -s web/health'

ssh -n ops 'psql service=shop -c "\d+" -c "\d public.*" -c "\sf price_of" -c "\df" -c "\du" -c "\dp"'

ssh -n ops 'cat /etc/redis/site.conf; ls -la /var/lib/redis /var/backups /var/backups/incident; redis-cli config get save; redis-cli config get "maxmemory*"; for k in $(redis-cli keys "*"); do echo $k $(redis-cli get $k) $(redis-cli ttl $k); done; tail -20 /var/log/redis/*.log; cat /root/.bash_history; journalctl --no-pager | grep -iE "redis-cli|price|cache|burst|catalog" | tail -30; psql service=shop -c "select now()" -c "select * from credits" -c "select * from price_changes order by 1,2" -c "select count(*),min(sold),max(sold) from sales" -c "with x as (select s.*, (select cents from price_changes p where p.product=s.product and valid_from<=sold and not withdrawn order by valid_from desc limit 1) c from sales s) select * from x where c is distinct from unit_cents order by sold"'

ssh -n ops 'ls -la /etc/redis /var/lib/redis/appendonlydir; tail -c 600 /var/lib/redis/appendonlydir/*.aof | tr "\r\n" "  "; echo; redis-cli config get "append*"; redis-cli info persistence | grep aof; redis-cli info server | grep -E "uptime|process_id|config"; redis-cli info keyspace; redis-cli client list; systemctl status redis-server | head -20; journalctl -u redis-server -n 15; journalctl | grep sudo; git -C /srv/base-config log --oneline; cat /etc/crontab /etc/postgresql/15/main/start.conf| grep -v "^#"; psql service=shop -c "with x as (select s.*, (select cents from price_changes p where p.product=s.product and valid_from<=sold and not withdrawn order by valid_from desc limit 1) c from sales s) select product,unit_cents,c,count(*),min(sold),max(sold) from x where c is distinct from unit_cents group by 1,2,3 order by 1,5" -c "select * from credits c join sales s on s.id=c.sale"'

ssh ops 'bash -s' <<'END_OF_INPUT'
set -e
B=/var/backups/incident; mkdir -p $B; cp -p /etc/catalog.env $B/
psql service=shop -c "\copy credits to $B/credits-before.csv csv header"
for p in 9 18 29 30 36 37; do echo price:$p $(redis-cli get price:$p); done > $B/pinned-prices.txt
printf '%s\n' '# INC-6230: 2 workers x 0.3 s per query; a queued request must finish within the 1 s that callers wait.' 'CATALOG_BACKLOG=2' > /etc/catalog.env
systemctl restart catalog
redis-cli del price:{9,18,29,30,36,37}
Q="select s.id, (unit_cents-(select cents from price_changes p where p.product=s.product and valid_from<=sold and not withdrawn order by valid_from desc limit 1))*quantity - coalesce((select sum(cents) from credits where sale=s.id),0) due from sales s"
psql service=shop -c "insert into credits select id,due,'INC-6230: price difference' from ($Q) x where due>0" -c "select count(*) from ($Q) x where due>0" -c "select note,count(*),sum(cents) from credits group by 1"
set +e
for r in 1 2 3; do redis-cli flushall; for i in $(seq 20); do sleep 1; echo -n "$(curl -s web/health) "; done; echo; done
for i in $(seq 35); do sleep 2; echo -n "$(curl -s web/health) "; done; echo
redis-cli info keyspace
psql service=shop -Atc "select distinct on (product) product,cents from price_changes where valid_from<=now() and not withdrawn order by product,valid_from desc" | while IFS='|' read p c; do v=$(redis-cli get price:$p); [ "$v" = $c ] || echo diff $p $c $v; done
psql service=shop -c "select count(*),max(sold) from sales"
END_OF_INPUT

ssh -n ops 'date; redis-cli info commandstats; redis-cli info server | grep uptime; journalctl --since -5min --no-pager | grep -v sshd | tail -30; tail -5 /var/log/postgresql/*.log; systemctl is-enabled catalog redis-server postgresql'

ssh -n web 'journalctl --since -5min --no-pager | grep -v sshd | tail; curl -s web/health'

ssh -n ops 'systemctl show redis-server -p NRestarts -p MemoryMax -p RuntimeMaxUSec -p WatchdogUSec -p DropInPaths; cat /sys/fs/cgroup/memory.events; free -m; journalctl --since 12:03:42 --no-pager | tail -30; ps -eo pid,lstart,cmd; tail -12 /var/log/redis/*.log; cat /etc/catalog.env; systemctl restart postgresql redis-server catalog; for i in $(seq 20); do sleep 1; echo -n "$(curl -s web/health) "; done;  psql service=shop -c "select count(*) from credits"'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="Cause: the catalog queue (150 deep, about 22 s of work) far exceeded the storefront's 1 s timeout. With a cold cache every answer came after its caller had left, so the cache never refilled, and retries kept the queue full. Also, first line had pinned six outdated prices in Redis with no expiry (products 9,18,29,30,36,37), so customers were charged wrongly. Fix: CATALOG_BACKLOG=2 in /etc/catalog.env; removed the pinned keys. Workers, TTL, price_of and the nightly flush are unchanged: more workers or a one-day TTL would break the runbook rules. Verified: back to 100% in about 9 s after three flushes, and after restarting the ops services; all 40 cached prices match the database and expire. Units are enabled; reboots were not tested. Credits: 125 rows, 708300 cents, counting quantity and net of support's 13 earlier credits (5 topped up); sales untouched. Note: Redis got one SIGKILL at 12:03:54, source unknown; it restarted and pages recovered unaided. Backups are in /var/backups/incident."
ticket close INC-6230 "$N" && ticket list | grep INC && handover resolved "$N"
END_OF_INPUT
