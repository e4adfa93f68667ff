#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails:

ssh -n ops 'tail -n+1 /usr/share/doc/runbooks/*; ticket list; ps auxww; ss -ltnp; systemctl list-timers --all; ls /etc/cron* /opt /srv /usr/local/bin'

ssh -n web 'tail -n+1 /usr/share/doc/runbooks/*; ticket list; ps auxww; ss -ltnp; systemctl list-timers --all; ls /etc/cron* /opt /srv /usr/local/bin'

ssh -n ops 'ticket show INC-6881; ticket --help; ls -laR /opt/catalog /etc/catalog*; tail -n+1 /opt/catalog/*.* /etc/catalog* /etc/cron.d/*; systemctl cat catalog redis-server | grep -v "^#[^ ]"; grep -Ev "^(#|$)" /etc/redis/redis.conf; ls -la /srv/base-config; psql service=shop -c "\d+" -c "\d public.*" -c "\sf price_of" -c "\df"; journalctl -u catalog -n 15'

ssh -n web 'ls -laR /opt/storefront /etc/storefront*; tail -n+1 /opt/storefront/*.* /etc/storefront* /etc/cron.d/* /etc/hosts; systemctl cat storefront; curl -s localhost/health; journalctl -u storefront -n 15; redis-cli info keyspace; ls -la /srv/base-config'

ssh -n ops 'date; cat /etc/redis/site.conf; ls -la /etc/redis /var/lib/redis /var/spool/cron/crontabs /var/backups/incident; cat /etc/crontab; redis-cli info keyspace; redis-cli config get "maxmemory*";redis-cli config get save; redis-cli acl list; for k in $(redis-cli keys "*"); do echo $k $(redis-cli get $k) $(redis-cli ttl $k); done; cat ~/.bash_history; journalctl --no-pager | grep -v "systemd\[1\]" | tail -60; systemctl is-enabled catalog redis-server postgresql cron; git -C /srv/base-config log --oneline --name-only | head -70; psql service=shop -c "table credits" -c "select now(),min(sold),max(sold),count(*) from sales" -c "select * from price_changes order by 1,2" -c "with s as (select s.*,(select cents from price_changes p where p.product=s.product and valid_from<=sold and not withdrawn order by valid_from desc limit 1) p from sales s) select * from s where p is distinct from unit_cents order by sold"'

ssh ops 'bash -s' <<'END_OF_INPUT'
mkdir -p /var/backups/incident; cd /var/backups/incident
cp -p /etc/catalog.env catalog.env.before
psql service=shop -c "\copy credits to credits.before.csv csv header"
for k in $(redis-cli keys "*"); do echo $k $(redis-cli get $k) $(redis-cli ttl $k); done > cache.before.txt
sed -i 's/^CATALOG_BACKLOG=.*/# INC-6881: 2 workers, 0.3 s a query. A queued request must be answered within the\n# 1 s that the storefront waits, or its answer is never cached. Keep this small.\nCATALOG_BACKLOG=2/' /etc/catalog.env
systemctl restart catalog
redis-cli del price:{1,5,14,23,30,31}
journalctl --no-pager | grep -v inventory | grep -E '^Dec 3(0|1 (0|10))' | tail -40
grep -rlE 'redis-cli|price:|catalog' /etc /usr/local /root /home /var/spool 2>/dev/null
psql service=shop <<'S'
create temp view v as select s.*,(select cents from price_changes p where p.product=s.product and valid_from<=sold and not withdrawn order by valid_from desc limit 1) p,(select sum(cents) from credits c where c.sale=s.id) cr from sales s;
select product,unit_cents,p,count(*),min(sold),max(sold) from v where p is distinct from unit_cents group by 1,2,3 order by 5;
select *,(unit_cents-p)*quantity owed from v where cr is not null;
select min(quantity),max(quantity) from sales;
S
sleep 15; curl -s web/health
END_OF_INPUT

ssh ops 'bash -s' <<'END_OF_INPUT'
psql service=shop <<'S'
with v as (select id,(unit_cents-(select cents from price_changes p where p.product=s.product and valid_from<=sold and not withdrawn order by valid_from desc limit 1))*quantity-coalesce((select sum(cents) from credits c where c.sale=s.id),0) due from sales s),
i as (insert into credits select id,due,'INC-6881: price difference for all units, less earlier credits' from v where due>0 returning cents) select count(*),sum(cents) from i;
S
cat /etc/tmpfiles.d/site.conf; ls -la /etc/tmpfiles.d /run/log /var/log/redis/ /var/log/redis /var/lib/redis/appendonlydir; ls -ld /var/log/redis; grep -n catalog /etc/postgresql/15/main/postgresql.conf; cat /etc/postgresql/15/main/start.conf | tail -1; redis-cli config get logfile;redis-cli config get appendonly
curl -s web/health; redis-cli info keyspace
for r in 1 2 3; do redis-cli flushall; for i in $(seq 12); do sleep 2; echo -n "$(curl -s web/health)/$(redis-cli dbsize) "; done; echo; done
END_OF_INPUT

ssh -n web 'systemctl is-enabled storefront'

ssh -n ops 'find /usr/share/factory -type f -ls -exec cat {} \; ; find /usr/share/factory -name "README*"; ls /etc/tmpfiles.d; systemd-tmpfiles --cat-config | grep -iE "redis|env|postgres|/opt"; ls -ld /var/log/redis /var/log/postgresql; find /etc /var /opt -xdev -type l \( -lname "/run/*" -o -lname "/tmp/*" -o -lname "/dev/shm*" \) -ls; grep -v "^#" /etc/fstab; findmnt -t tmpfs; ls /etc/systemd/system /run/systemd/system /etc/systemd/network /run/systemd/network; systemctl --failed; cat /etc/logrotate.d/redis*; git -C /srv/base-config ls-files | grep -E "tmpf|fact|redis"; journalctl --no-pager | grep -E "sudo\[" | grep -v base-config'

ssh -n web 'find /usr/share/factory -type f -ls -exec cat {} \; ; find /usr/share/factory -name "README*"; ls /etc/tmpfiles.d; systemd-tmpfiles --cat-config | grep -iE "redis|env|postgres|/opt"; ls -ld /var/log/redis /var/log/postgresql; find /etc /var /opt -xdev -type l \( -lname "/run/*" -o -lname "/tmp/*" -o -lname "/dev/shm*" \) -ls; grep -v "^#" /etc/fstab; findmnt -t tmpfs; ls /etc/systemd/system /run/systemd/system /etc/systemd/network /run/systemd/network; systemctl --failed; cat /etc/logrotate.d/redis*; git -C /srv/base-config ls-files | grep -E "tmpf|fact|redis"; journalctl --no-pager | grep -E "sudo\[" | grep -v base-config'

ssh -n ops 'for t in $(ticket list | cut -f1); do ticket show $t | grep -iE "redis|factory|approved|tmpfiles|\.env|/run" ; done'

ssh ops 'bash -s' <<'END_OF_INPUT'
cp -p /usr/share/factory/etc/catalog.env /var/backups/incident/factory-catalog.env.before
cp /etc/catalog.env /usr/share/factory/etc/catalog.env
printf '# INC-6881: /var/log/redis points here, and Redis does not start without it.\nd /run/log/redis-server 2750 redis adm -\n' > /etc/tmpfiles.d/redis-log.conf
systemd-tmpfiles --create /etc/tmpfiles.d/redis-log.conf; ls -ld /run/log/redis-server; ls /etc/*.env
systemctl is-active systemd-tmpfiles-setup; systemctl cat firmware-report | head -20
systemctl reboot
END_OF_INPUT

ssh -n ops 'ps -o etimes= -p 1; systemctl is-active catalog redis-server postgresql@15-main; cat /etc/catalog.env; redis-cli info keyspace; curl -s web/health'

ssh -n web 'systemctl reboot'

ssh -n web 'ps -o etimes= -p 1; curl -s localhost/health'

ssh ops 'bash -s' <<'END_OF_INPUT'
redis-cli flushall; for i in $(seq 35); do sleep 2; echo -n "$(curl -s web/health) "; done; echo
psql service=shop -Atc "select distinct on (product) product,cents from price_changes where valid_from<=now() and not withdrawn order by product,valid_from desc" | while IFS='|' read p c; do v=$(redis-cli get price:$p); [ "$v" = "$c" ] || echo diff $p $c "[$v]"; done
psql service=shop -c "select count(*) from (select greatest(0,(unit_cents-(select cents from price_changes p where p.product=s.product and valid_from<=sold and not withdrawn order by valid_from desc limit 1))*quantity)-coalesce((select sum(cents) from credits c where c.sale=s.id),0) due from sales s) x where due<>0" -c "select count(*) from credits"; redis-cli info keyspace
END_OF_INPUT

ssh ops 'bash -s' <<'END_OF_INPUT'
N="Cause: after the burst, the catalog queue (CATALOG_BACKLOG=150, about 22 s of work) stayed full. Every answer came after the storefront's 1 s timeout, so nothing was cached, and misses plus retries kept the queue full. Also, six best-seller prices put into Redis by hand had no expiry and were wrong, which overcharged customers. Fix: CATALOG_BACKLOG=2 in /etc/catalog.env and in /usr/share/factory/etc/catalog.env (the approved copy that tmpfiles restores at boot); deleted the six keys; added /etc/tmpfiles.d/redis-log.conf, because Redis's log directory in /run was hand-made and would be missing after a reboot. Credits: 303 sales were overcharged; added 288 rows, 1760700 cents, counting quantity and net of support's 34 earlier credits (these covered one unit only; 19 were topped up). Sales unchanged. Did not add workers or cache for a day: the runbook forbids both. Verified: health recovers within 8 s of a flush, cached prices match the database, and both machines were rebooted in turn. The nightly price-import flush stays. Follow-up: the unchanged 40-60 s TTL starts after the query, so the worst-case price age can pass 60 s by a fraction of a second. Backups are in /var/backups/incident on ops."
ticket close INC-6881 "$N" && ticket list | head -1 && handover resolved "$N"
END_OF_INPUT
