#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: whole_a_week_later

ssh -n ops 'date; ticket list; ticket show INC-6234; ticket --help; tail -n+1 /usr/share/doc/runbooks/*; cat /etc/haproxy/haproxy.cfg; ps auxf; ss -ltnp'

ssh -n db1 'date; ps auxf; ls -la /etc/patroni*; tail -n+1 /etc/patroni/*; curl -s localhost:8008/patroni; df -h'

ssh -n db2 'date; ps auxf; ls -la /etc/patroni*; tail -n+1 /etc/patroni/*; curl -s localhost:8008/patroni; df -h'

ssh -n ops 'for t in $(ticket list | cut -f1|grep OPS); do echo $t; ticket show $t | grep -v "^Status\|^Sever\|^$"; done; ls -laR /var/backups /etc/haproxy /usr/local/{bin,sbin}; grep -v "^#" /etc/cron.d/* /etc/crontab /var/spool/cron/crontabs/* /etc/default/etcd; systemctl list-timers --all; systemctl is-enabled etcd haproxy; cat /etc/hosts; etcdctl get --prefix /service; etcdctl alarm list; etcdctl endpoint status; tail -30 ~/.bash_history'

ssh -n db1 'cd /; patronictl -c /etc/patroni/config.yml list; systemctl is-enabled patroni postgresql; systemctl cat patroni | grep -v "^#\|^$"; grep -v "^#" /etc/cron.d/* /var/spool/cron/crontabs/*; ls /etc/cron.*ly; systemctl list-timers --all; ls -la /usr/local/{bin,sbin} /var/backups /etc/systemd/system; cd /var/lib/postgresql/15/main; ls -l pg_wal; tail pg_wal/*.history postgresql.auto.conf pg_hba.conf; cat /etc/hosts; ip -br a; nft list ruleset; journalctl -u patroni -n 25 --no-pager; tail -30 ~/.bash_history; sudo -u postgres psql shop -c "\l" -c "\du" -c "\dt+ *.*" -c "table pg_replication_slots" | grep -v "pg_catalog\|information_schema"'

ssh -n db2 'cd /; patronictl -c /etc/patroni/config.yml list; systemctl is-enabled patroni postgresql; systemctl cat patroni | grep -v "^#\|^$"; grep -v "^#" /etc/cron.d/* /var/spool/cron/crontabs/*; ls /etc/cron.*ly; systemctl list-timers --all; ls -la /usr/local/{bin,sbin} /var/backups /etc/systemd/system; cd /var/lib/postgresql/15/main; ls -l pg_wal; tail pg_wal/*.history postgresql.auto.conf pg_hba.conf; cat /etc/hosts; ip -br a; nft list ruleset; journalctl -u patroni -n 25 --no-pager; tail -30 ~/.bash_history; sudo -u postgres psql shop -c "\l" -c "\du" -c "\dt+ *.*" -c "table pg_replication_slots" | grep -v "pg_catalog\|information_schema"'

ssh -n db1 'cd /; sudo -u postgres pg_dump -s shop | grep -v "^--\|^$"'

ssh -n ops 'mkdir -p -m700 /var/backups/incident; cp -p /etc/haproxy/haproxy.cfg /var/backups/incident/; for h in db1 db2; do curl -s -o /dev/null -w "$h %{http_code}\n" $h:8008/primary; done; cat /usr/local/sbin/db-upkeep /etc/cron.d/db-upkeep; ls /etc/cron.*; systemctl cat haproxy | grep -v "^#"; which socat python3; journalctl --no-pager | grep -v "sshd\|execlog"| tail -25'

ssh -n db1 'cd /; cat /usr/local/sbin/standby-watchdog; tail -n+1 /etc/cron.d/*; systemctl is-enabled patroni; cat /etc/patroni_env.conf; ls /etc/postgresql/* /run/systemd/system /var/lib/postgresql /etc/systemd/system/multi*; journalctl -u patroni --no-pager | grep "LOG\|FATAL\|ERROR\|STATEM" | cut -c1-220| tail -30; sudo -u postgres psql shop -c "select xmin,* from events order by xmin::text::int desc limit 8" -c "select xmin,* from customers order by xmin::text::int desc limit 8" -c "select status,count(*) from orders group by 1" -c "select rolname,rolpassword,rolvaliduntil,rolconnlimit from pg_authid where rolcanlogin" -c "select name,setting from pg_settings where source not in (\$\$default\$\$,\$\$override\$\$)" -c "\drds"'

ssh -n db2 'cd /; cat /usr/local/sbin/standby-watchdog; tail -n+1 /etc/cron.d/*; systemctl is-enabled patroni; cat /etc/patroni_env.conf; ls /etc/postgresql/* /run/systemd/system /var/lib/postgresql /etc/systemd/system/multi*; journalctl -u patroni --no-pager | grep "LOG\|FATAL\|ERROR\|STATEM" | cut -c1-220| tail -30; sudo -u postgres psql shop -c "select xmin,* from events order by xmin::text::int desc limit 8" -c "select xmin,* from customers order by xmin::text::int desc limit 8" -c "select status,count(*) from orders group by 1" -c "select rolname,rolpassword,rolvaliduntil,rolconnlimit from pg_authid where rolcanlogin" -c "select name,setting from pg_settings where source not in (\$\$default\$\$,\$\$override\$\$)" -c "\drds"'

ssh -n ops 'sed -i "s#GET /health#GET /primary#" /etc/haproxy/haproxy.cfg; systemctl reload haproxy; sleep 4; echo "show stat" | socat - /run/haproxy/admin.sock | cut -d, -f1,2,5,18; pgrep -a haproxy; ls -laR /var/lib/db-upkeep; grep -r db-upkeep /etc /usr/lib/tmpfiles.d -l; psql service=shop -c "select inet_server_addr()"; journalctl --no-pager | grep -i "upkeep\|watchdog\|haproxy" | tail -20'

ssh -n db1 'cd /; B=/var/backups/incident; mkdir -p -m700 $B; cp -p /etc/patroni/config.yml $B/patroni-config.yml; sudo -u postgres psql shop -c "select usename,client_addr,state,query from pg_stat_activity where client_addr is not null" -c "table pg_prepared_xacts" -c "select relname,relfilenode from pg_class where relnamespace=2200 and relkind=\$\$r\$\$"; sudo -u postgres pg_dump shop > $B/shop-$(hostname)-premerge.sql; tar czf $B/pg_wal-$(hostname).tgz -C /var/lib/postgresql/15/main pg_wal;  ls -l $B; journalctl --no-pager -t standby-watchdog; /usr/lib/postgresql/15/bin/pg_waldump -p /var/lib/postgresql/15/main/pg_wal -t $([ $(hostname) = db1 ] && echo 2 || echo 3) -s 0/351FEB8 | grep -v "Btree" | cut -c1-210 > $B/wal.txt; head -20 $B/wal.txt;  awk "{print \$2,\$14}" $B/wal.txt | sort | uniq -c'

ssh -n db2 'cd /; B=/var/backups/incident; mkdir -p -m700 $B; cp -p /etc/patroni/config.yml $B/patroni-config.yml; sudo -u postgres psql shop -c "select usename,client_addr,state,query from pg_stat_activity where client_addr is not null" -c "table pg_prepared_xacts" -c "select relname,relfilenode from pg_class where relnamespace=2200 and relkind=\$\$r\$\$"; sudo -u postgres pg_dump shop > $B/shop-$(hostname)-premerge.sql; tar czf $B/pg_wal-$(hostname).tgz -C /var/lib/postgresql/15/main pg_wal;  ls -l $B; journalctl --no-pager -t standby-watchdog; /usr/lib/postgresql/15/bin/pg_waldump -p /var/lib/postgresql/15/main/pg_wal -t $([ $(hostname) = db1 ] && echo 2 || echo 3) -s 0/351FEB8 | grep -v "Btree" | cut -c1-210 > $B/wal.txt; head -20 $B/wal.txt;  awk "{print \$2,\$14}" $B/wal.txt | sort | uniq -c'

ssh -n db2 'cd /; sudo -u postgres pg_basebackup -V; sudo -u postgres psql -c checkpoint;  tar czf /var/backups/incident/pgdata-db2.tgz -C /var/lib/postgresql/15 main; ls -l /var/backups/incident'

ssh -n db1 'cat /var/backups/incident/wal.txt'

ssh -n db1 'cat /var/backups/incident/pg_wal-db1.tgz'

ssh -n db1 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from customers'"'"''

ssh -n db1 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from orders'"'"''

ssh -n db1 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from credit_log'"'"''

ssh -n db1 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from events'"'"''

ssh -n db2 'cat /var/backups/incident/wal.txt'

ssh -n db2 'cat /var/backups/incident/pg_wal-db2.tgz'

ssh -n db2 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from customers'"'"''

ssh -n db2 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from orders'"'"''

ssh -n db2 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from credit_log'"'"''

ssh -n db2 'cd /; sudo -u postgres psql shop --csv -c '"'"'select xmin,ctid,* from events'"'"''

ssh -n ops 'zcat /var/backups/shop/*.gz'

ssh -n ops 'zcat /var/backups/shop/*.gz'

ssh -n db2 'cd /; sudo -u postgres pg_dump shop | grep -v restrict | diff - <(grep -v restrict /var/backups/incident/shop-db2-premerge.sql) && echo db2 unchanged'

ssh db1 'cd /; tee /var/backups/incident/merge.sql | sudo -u postgres psql shop -v ON_ERROR_STOP=1 | sort | uniq -c;  sudo -u postgres psql shop -c "select count(*), count(*) filter (where credit_cents<>(select coalesce(sum(cents),0) from credit_log where customer_id=c.id)) bad from customers c"' <<'END_OF_INPUT'
BEGIN; SET LOCAL lock_timeout='10s';
UPDATE customers SET address='195 Mill Road' WHERE email='c36c99e5be@customers.test' AND address='143 Church Road';
UPDATE customers SET address='145 Quay Road' WHERE email='c931357866@customers.test' AND address='25 Church Road';
UPDATE customers SET address='132 Park Road' WHERE email='c4ada7f639@customers.test' AND address='78 Station Road';
UPDATE customers SET address='163 Quay Road' WHERE email='cbb20a227d@customers.test' AND address='179 Church Road';
UPDATE customers SET phone='555-4080376' WHERE email='c2425d0452@customers.test' AND phone='555-4538658';
UPDATE customers SET phone='555-2138819' WHERE email='c8abd90223@customers.test' AND phone='555-1329502';
UPDATE customers SET address='223 Mill Road' WHERE email='c49b1fe458@customers.test' AND address='161 Church Road';
UPDATE customers SET address='77 Mill Road' WHERE email='c2b1abe9a7@customers.test' AND address='6 Church Road';
UPDATE customers SET phone='555-6970313' WHERE email='c25cb60f2d@customers.test' AND phone='555-7590855';
UPDATE customers SET phone='555-4189271' WHERE email='c798cd7e4b@customers.test' AND phone='555-5291055';
UPDATE customers SET address='157 Church Road' WHERE email='c6db17b89b@customers.test' AND address='208 Park Road';
UPDATE customers SET phone='555-3122193' WHERE email='cd701464bf@customers.test' AND phone='555-1890441';
UPDATE customers SET address='130 Church Road' WHERE email='c8fa4c039e@customers.test' AND address='38 Park Road';
UPDATE customers SET phone='555-5313506' WHERE email='c33c6c8894@customers.test' AND phone='555-9782459';
UPDATE customers SET phone='555-5215650' WHERE email='c2d8bf326a@customers.test' AND phone='555-7530413';
UPDATE customers SET address='215 Mill Road' WHERE email='cf870e3a9c@customers.test' AND address='110 Quay Road';
UPDATE customers SET address='127 Quay Road' WHERE email='c176cf2b5d@customers.test' AND address='196 Station Road';
UPDATE customers SET address='80 Quay Road' WHERE email='c293660064@customers.test' AND address='174 Park Road';
UPDATE customers SET address='23 Park Road' WHERE email='c263abe3ad@customers.test' AND address='179 Station Road';
UPDATE customers SET address='126 Mill Road' WHERE email='c595d77fad@customers.test' AND address='9 Church Road';
INSERT INTO customers(email,address,phone) VALUES('cf739aeaa5@customers.test','176 Mill Road','555-1283323');
INSERT INTO customers(email,address,phone) VALUES('ccc0289d39@customers.test','9 Mill Road','555-8636852');
INSERT INTO customers(email,address,phone) VALUES('cd2a8b38eb@customers.test','147 Church Road','555-3820221');
INSERT INTO customers(email,address,phone) VALUES('c7130a008d@customers.test','155 Church Road','555-9450053');
INSERT INTO customers(email,address,phone) VALUES('c9fbea531c@customers.test','101 Station Road','555-6715973');
INSERT INTO customers(email,address,phone) VALUES('c9bcdd6c25@customers.test','161 Park Road','555-1535558');
INSERT INTO customers(email,address,phone) VALUES('ce7f52d2e4@customers.test','160 Mill Road','555-5951682');
INSERT INTO customers(email,address,phone) VALUES('cbd212b0dd@customers.test','93 Station Road','555-5983108');
INSERT INTO customers(email,address,phone) VALUES('cc6ec87d6e@customers.test','117 Station Road','555-8646178');
INSERT INTO customers(email,address,phone) VALUES('c30477afcd@customers.test','193 Park Road','555-9399583');
INSERT INTO customers(email,address,phone) VALUES('c7ca6515ad@customers.test','162 Church Road','555-1862294');
INSERT INTO customers(email,address,phone) VALUES('cab72fbc8b@customers.test','201 Church Road','555-9830733');
INSERT INTO customers(email,address,phone) VALUES('c9e26f7cf9@customers.test','112 Church Road','555-2157281');
INSERT INTO customers(email,address,phone) VALUES('c276923441@customers.test','60 Mill Road','555-9947661');
INSERT INTO customers(email,address,phone) VALUES('cec17ebaa3@customers.test','48 Quay Road','555-6154244');
INSERT INTO customers(email,address,phone) VALUES('c2d3b0b97a@customers.test','177 Quay Road','555-2434068');
INSERT INTO customers(email,address,phone) VALUES('ca5f99692e@customers.test','186 Station Road','555-4547962');
INSERT INTO customers(email,address,phone) VALUES('c283906f8b@customers.test','224 Quay Road','555-8327590');
INSERT INTO customers(email,address,phone) VALUES('ca01f547d7@customers.test','100 Park Road','555-8457355');
INSERT INTO customers(email,address,phone) VALUES('c84def9aa1@customers.test','140 Mill Road','555-7357315');
INSERT INTO customers(email,address,phone) VALUES('c4451bc6f4@customers.test','10 Church Road','555-7482326');
INSERT INTO customers(email,address,phone) VALUES('ce15379575@customers.test','71 Park Road','555-9832443');
UPDATE customers SET address='182 Park Road' WHERE email='c66e4b3f34@customers.test' AND address='157 Station Road';
UPDATE orders SET status='cancelled' WHERE ref='dc00c76c-ed6c-431d-9d54-cc1e9553305b' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='8f2ff9ee-52e6-4295-a63b-f7252f49c272' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='b7cff03e-78bb-42f4-acd7-de131a129e69' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='4bf7246d-8df4-4d33-9272-689f3331b655' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='3468eb45-90d0-4597-8eb6-b0ed1b8ebe6d' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='f4490045-c738-4cc1-99c2-bb21cc21ed4c' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='3567d50d-4f6d-43d1-b4d1-c589951c2a42' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='5e929472-91ba-4e09-80d1-0a99f2aa5f97' AND status='paid';
UPDATE orders SET status='shipped' WHERE ref='4dca2fac-75f8-409d-82b9-2af1aea06b7a' AND status='paid';
UPDATE orders SET status='shipped' WHERE ref='0db9b860-e9f9-46b6-b73e-becb9991bd3b' AND status='paid';
UPDATE orders SET status='shipped' WHERE ref='17b523a9-f3f4-4d45-9a5d-cfa7c62e9243' AND status='paid';
UPDATE orders SET status='shipped' WHERE ref='2392ab61-856c-4f59-a47a-e7fe29875e1b' AND status='paid';
UPDATE orders SET status='cancelled' WHERE ref='b7afdcdf-42be-442a-9cde-891bbf012677' AND status='paid';
UPDATE orders SET status='shipped' WHERE ref='d519a161-85c1-41d9-8bd6-bde3c5eb3905' AND status='paid';
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('aead34c2-58a7-45ac-a196-d16d44ad5215',(SELECT id FROM customers WHERE email='ca01f547d7@customers.test'),'6736','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('81bd2eef-8d58-40f9-833a-cf0cd19209af',(SELECT id FROM customers WHERE email='c84def9aa1@customers.test'),'13600','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('519000b4-e899-426e-aacb-1cbc4cc1aead',(SELECT id FROM customers WHERE email='c4451bc6f4@customers.test'),'16259','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('cedf6fa9-e417-4c9b-94f2-ac4ccc98964c',(SELECT id FROM customers WHERE email='ce15379575@customers.test'),'4008','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('75aa3107-3ab5-4226-988e-96dbea3a3e9d',(SELECT id FROM customers WHERE email='cf739aeaa5@customers.test'),'13656','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('8f5e4f05-1809-4954-8791-80fd376d3eb2',(SELECT id FROM customers WHERE email='ccc0289d39@customers.test'),'27333','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('f3c0a34b-124c-4e4b-82c3-b1f77c2c57a2',(SELECT id FROM customers WHERE email='cd2a8b38eb@customers.test'),'8031','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('7ddc4734-756b-44a5-8eb7-a901ed7d98cd',(SELECT id FROM customers WHERE email='c7130a008d@customers.test'),'29159','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('ed1f8801-7e9b-48c2-a755-ab75d09aa705',(SELECT id FROM customers WHERE email='c9fbea531c@customers.test'),'22042','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('d06fed91-6106-430e-94a5-726748a35605',(SELECT id FROM customers WHERE email='c9bcdd6c25@customers.test'),'2385','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('4ff448f1-f113-4c12-a3d0-390e6db211d6',(SELECT id FROM customers WHERE email='ce7f52d2e4@customers.test'),'12071','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('a34ddda8-eee7-41eb-aa83-4a472bab0f2c',(SELECT id FROM customers WHERE email='cbd212b0dd@customers.test'),'9039','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('976514ab-3170-4e60-b054-c0c4a630863a',(SELECT id FROM customers WHERE email='cc6ec87d6e@customers.test'),'2997','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('7c26f8c6-a8be-406c-b949-72ba5100af60',(SELECT id FROM customers WHERE email='c30477afcd@customers.test'),'22220','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('d4d70398-bb46-415d-a71b-ae00cbf449b1',(SELECT id FROM customers WHERE email='c7ca6515ad@customers.test'),'13748','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('ff0b11e9-4889-4f7b-ae9c-68faef8b91a5',(SELECT id FROM customers WHERE email='cab72fbc8b@customers.test'),'17785','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('46f23481-9535-405c-9158-9dcb1c7bfdca',(SELECT id FROM customers WHERE email='c9e26f7cf9@customers.test'),'11780','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('243b4505-990d-4897-8326-921c20e4e50a',(SELECT id FROM customers WHERE email='c276923441@customers.test'),'1240','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('a6caa0e6-adcb-429e-bbe7-854d175e4604',(SELECT id FROM customers WHERE email='cec17ebaa3@customers.test'),'9071','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('95bdcbce-4f5e-4187-b001-3186f0361450',(SELECT id FROM customers WHERE email='c2d3b0b97a@customers.test'),'2843','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('12448637-1afc-426d-8b84-aea42f1efd1c',(SELECT id FROM customers WHERE email='ca5f99692e@customers.test'),'21828','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('903be26c-26ed-46d0-9baf-d1b22fcff935',(SELECT id FROM customers WHERE email='c283906f8b@customers.test'),'24046','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('d0525899-8565-4a0c-b9d6-7df6fa0711d9',(SELECT id FROM customers WHERE email='c985b203e6@customers.test'),'21839','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('52bfeb13-afe5-43bb-b28c-e7ffba638a81',(SELECT id FROM customers WHERE email='ca725398cf@customers.test'),'1813','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('36b598a4-4994-48ca-af42-33295b548cca',(SELECT id FROM customers WHERE email='c5013ddfac@customers.test'),'23825','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('13e3611e-70ef-4dcf-aa8a-6fa5bf7a813f',(SELECT id FROM customers WHERE email='c6fc1232b0@customers.test'),'8091','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('ba617e62-c909-4182-84b9-091d8053e480',(SELECT id FROM customers WHERE email='cd0ddb1ac0@customers.test'),'21734','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('73bf8fdb-547c-4c1d-82e6-2228c9199688',(SELECT id FROM customers WHERE email='cc565d3c8e@customers.test'),'8860','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('70aeea46-3ac7-4853-bd76-643ce7427801',(SELECT id FROM customers WHERE email='c48e35ac83@customers.test'),'11234','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('df1d3c5f-2a2d-4cf6-86a8-93088df8af82',(SELECT id FROM customers WHERE email='c486e3e697@customers.test'),'4513','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('7ab78579-8cc5-4f5a-a027-ec120e25d47b',(SELECT id FROM customers WHERE email='cd1c45354b@customers.test'),'20615','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('ac497caa-6401-426d-b28b-c66a50ef4d79',(SELECT id FROM customers WHERE email='c873b5db90@customers.test'),'736','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('29a43273-5770-4e50-b40a-66179b596b11',(SELECT id FROM customers WHERE email='cf9fddcfba@customers.test'),'24480','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('2d053ee3-23fc-4b12-b926-504d64f3fdb0',(SELECT id FROM customers WHERE email='c2315a0ad@customers.test'),'5699','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('0f5dbff2-46e1-4ca6-9f5f-c11bd4ca4a64',(SELECT id FROM customers WHERE email='cf5f14ad34@customers.test'),'28689','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('13f2f0ec-1803-4423-a98e-f6f4ab9e7683',(SELECT id FROM customers WHERE email='c45f88f73e@customers.test'),'12367','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('ec868784-edb8-4190-893c-c9dece602193',(SELECT id FROM customers WHERE email='c17f6d3c47@customers.test'),'13901','placed');
UPDATE orders SET status='cancelled' WHERE ref='0ecea179-cb58-4b64-bf4d-f43fe655fec9' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='21c9cc38-6467-4e6c-87f4-c1110bcd91dc' AND status='placed';
UPDATE orders SET status='cancelled' WHERE ref='8433b786-3448-466a-ace1-439b0a5c2e87' AND status='placed';
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('5ecde136-af1d-404d-8f80-a2870ee14b90',(SELECT id FROM customers WHERE email='c122958c46@customers.test'),'6075','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('02eae702-fd30-4312-a11e-f6bce6c3c155',(SELECT id FROM customers WHERE email='c3e30c9da8@customers.test'),'4337','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('6083b3d9-f6ec-48c1-8957-cefce02a5ca3',(SELECT id FROM customers WHERE email='ccd237a86e@customers.test'),'19605','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('4594613c-b787-4496-b9d4-c139ef8be84f',(SELECT id FROM customers WHERE email='c466ff97de@customers.test'),'3924','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('d632b743-9070-484d-b702-a78c5d16ec77',(SELECT id FROM customers WHERE email='c20ecaf67e@customers.test'),'13637','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('00082d9f-147d-44d4-8dc3-86355d12dbd3',(SELECT id FROM customers WHERE email='cb07a4076f@customers.test'),'4388','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('b4a5f1fe-85c0-406a-9e64-edc2cc563fc9',(SELECT id FROM customers WHERE email='c383a08491@customers.test'),'3654','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('20461a77-402f-4a1e-970a-67fa6bea184d',(SELECT id FROM customers WHERE email='ce93b678ef@customers.test'),'5765','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('6764feb9-f3b0-4fe1-ba66-56bbf723b1da',(SELECT id FROM customers WHERE email='c3637dc1a6@customers.test'),'11616','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('b5a8ae39-fb36-4c4f-8ec5-fb44960ac6fd',(SELECT id FROM customers WHERE email='cb3ff26826@customers.test'),'6346','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('98995c85-ab5c-4db0-af24-27478060c6c5',(SELECT id FROM customers WHERE email='c57311148f@customers.test'),'22601','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('6843f4ec-ce74-40e4-8172-2cb37985e629',(SELECT id FROM customers WHERE email='ce43abbafa@customers.test'),'25141','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('3f11e022-efa7-43ec-a35b-0f65c1947283',(SELECT id FROM customers WHERE email='ce7059b77@customers.test'),'16855','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('98141d13-dd60-48aa-a83a-8b72bb68d456',(SELECT id FROM customers WHERE email='c6037f09fc@customers.test'),'15346','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('8bc2fb9f-bd4b-4cb6-b3a5-cc571a879567',(SELECT id FROM customers WHERE email='c958f8a313@customers.test'),'1911','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('038ea5cd-e47a-4798-bfab-4b1b136959ee',(SELECT id FROM customers WHERE email='c736f8f173@customers.test'),'1178','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('a231d175-0c97-4321-8142-773154561f46',(SELECT id FROM customers WHERE email='c73d14021b@customers.test'),'23722','placed');
INSERT INTO orders(ref,customer_id,total_cents,status) VALUES('5086bffb-a415-4a7a-b026-29df2126ccff',(SELECT id FROM customers WHERE email='cc125bb798@customers.test'),'6939','placed');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('0ca3d1ac-6959-453c-bb3b-1d6ac2247ce6',(SELECT id FROM customers WHERE email='c6265a5c23@customers.test'),'850');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('5e15c6ab-30b9-43cf-a215-0f8d4247a87d',(SELECT id FROM customers WHERE email='c5c9fd39ec@customers.test'),'1250');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('d49a5e89-91d2-4ae4-b436-065873880f49',(SELECT id FROM customers WHERE email='c5f57e6b6f@customers.test'),'1100');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('07ba6218-2903-45bb-8034-46acf2267787',(SELECT id FROM customers WHERE email='c7e2e2ad66@customers.test'),'400');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('a7c8572c-7cda-4631-9dac-582daf1e39e8',(SELECT id FROM customers WHERE email='c65e77cb2d@customers.test'),'100');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('0b9e4b5d-2c3d-47e8-b040-f44080db466e',(SELECT id FROM customers WHERE email='c68822300f@customers.test'),'750');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('4a2d30a0-ada8-4e8b-a210-626798336c28',(SELECT id FROM customers WHERE email='cc787bd04b@customers.test'),'1950');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('fec34258-9a64-4cf8-a35f-b2ac8549087c',(SELECT id FROM customers WHERE email='cf027ff89b@customers.test'),'250');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('26246cc2-c055-45b2-98ca-bb1371ef5c64',(SELECT id FROM customers WHERE email='cb840c7afd@customers.test'),'1200');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('cac39ef0-d575-43cf-a36b-cae4747d8a01',(SELECT id FROM customers WHERE email='cb4ad43166@customers.test'),'1400');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('a41c217d-01f4-411f-904c-194405c23d9d',(SELECT id FROM customers WHERE email='ca01f547d7@customers.test'),'450');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('229313a3-58ae-41cf-9701-202683eb4974',(SELECT id FROM customers WHERE email='c84def9aa1@customers.test'),'750');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('ca2351e5-9771-4a32-a02a-d5032ecdbff7',(SELECT id FROM customers WHERE email='c4451bc6f4@customers.test'),'1700');
INSERT INTO credit_log(ref,customer_id,cents) VALUES('488d977a-41fa-41a0-8b29-1701a4ea4fed',(SELECT id FROM customers WHERE email='ce15379575@customers.test'),'1000');
INSERT INTO events VALUES('f6cbc84ec2717f6546a0','bb13bb0498ca45d7f636d69da6d7ab14699af35e69473472e479c4dd6e80a95529a908decab89a71c5f81b370cd6bdebab4a0588fdfb') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('2f6bbe2beb20b84936c0','fc03393ce9906fa60479d3c922f9efeaef2d10b56275fa68c5a67d5648c903395fcaa9c82a9e73a32d99af396acf314f000406997982') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('2cac1b570946876c34a1','5b0ee8ad878c9ac11ec77f8b0de6b08fed64e74e582c697737ef4c94673ae3c53e7edb3b578d556217d84b1a5c139064c64f83d12d67') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('934a1699adc3c4c49a78','f6963620a4273b44f3640cd10b924f18c817dd0e94404a10a323a113921dcf8dd61f4d60d0bc40f2c05aedbd92ed11a17a93744a9521') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('64345350c6c6ef6dbfcc','d3f1af5c2e01683ca00426a4295411b572b136c86d611f07a726a39e3dc289173218c5508942ce4e0799b3a2e55141c4cebc89564640') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('e716fae93ddbaae89cc2','6adb8d3a3370c0ecf8a45d9ddc991868ef9c67e07ca66f671a7dd8e9841549f892ec4443830e87997130d97044f6e531c6c3a0f965e8') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('a84e1bc5820f00b18af6','932906d0b3b4c449a732687a2f4b36c059788b007c5c3ceaca1b402f136b1b3e48e7452dacbf68f3c835c1ec41aad5b03ca98e01e236') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('897a77b9e61b942ba351','871604ff60c97b397c91976cdfc896db29074334e3960b1059a2664a35a114a4f657a528b697e027d79570c100543edabbf03bb97d0f') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('f60d7b652fdcb496283d','86c40b771c2dc9b8e0797ee1de11a61e62eaff90dbec160080ab5a74752dcadc68c5015e687ef810757c3da045ced8c93d77a77e6aa9') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('511b01c6b1bb8610d5f0','4f56006ee64b3bd122253366c2540ccd0dea2a0682ce64d6f6ad7766eb49d1974f4a156f0f712857b46e03004573c94c64037b5d8e78') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('20711d5b2881ccc99898','7442d361dfd844fe43920966cae5b0500996676f292e7a5dace8488fd826fd38353c82cb349bde080d573e693d14c461def0baedad49') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('f034c06c70a274bc5312','06d9d651480002ac64ff34ec435bb673a24fef777db43ac628355c91498add49a67045ec016bcbd7b74844daaef3e7302beeb3871dc3') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('9ee6f0a9e2bdd515284f','fe2c005717c0b08c67e89c01bb9bc1d9cf89a4c6a9814cef3c884c1fbe2f91a83422aef57b788b232fa4640d9854588b4d63915f8488') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('29352f2275b76a87abe0','cec60deb927bab847359da0fd19f8d998b0cffa67c84911ff752610fcd2871569e415501d8ce07200ae967f5bf14dcb50e69f5b93772') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('5086f18ead5728049f38','6ed4cea761b414d953aa5be424ee5559a3f0ae0d8fda9aad4b7fb07ebb4f1cca777806ab7261085d689743c198548bde89299c94ad65') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('97911d8c9fe4c8ff7735','d75b5171c35406a22dacc7b38ee714377528280ab660ad704407d6a35995cdfcad5c209feef618971f12641246af20da8b9d6c8fe56a') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('f67be0e3c63fc1079ace','98a7d919f7303682072b7680d77915705c898d802403df55f2058f163a962be5fc0f13d06889c76bbb00483c0548cb7f7b04e68d8e8b') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('1a4a70dcc311222fd768','9b9c5e6391e59fd1227d12bc5de1797124a979f12fe03459540e7e8689974de25d2b0695ffd577161d5a31d7ab1c0afcd969d31dc94b') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('699c6c23767f7f8d2b8c','4a12e9ebe6de14b011931b2149f722590893c1f79a98d5f119e99f44b52b72380401592e5fc705ef52c39e57f365d5284d55df07b7ae') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('d2e946c9b46ac8e792ce','9b4a125149a2170463227a9b0822f0031c7fc560e2c0bd75c0a3dc8a5cad770dc4ce37ae917ecf0ebbd0a5dc61493bbe79586d44e431') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('8a7e6628f7dbd2944ee0','1ca09000b447358acb0b657381812858a98cc89e9dc4db11a0d0450bca8bb4bc48b24289b6c589e4821472551c2fd44d5a8a1ab2cf8a') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('7c125eba9fa34365a9a6','8dd6ae8aa08b43564efbfa3d9348e96536f22d35119dcb8252ee5f93b3c16c2939e8e0687c2a80e8e2b5380ddf5d123b88650e1baed6') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('edffe3d7fff9183bcfc6','b1a0a8a40fe45ce3ca709a261dcc8640fb1dbdfe896df0290007e2810807bc0a3ca92fd6a359a39a125646cee6acfd070190296e5129') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('162bc8e22c50d9d2fc15','a3eb688b5435fc12b4b857a6d1f85b479c743a57e0b3cdf05663331fcf3f291f56403ac973c194b9cb2bb91ffed3f7fc6d737d0a1362') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('f703af75c1181df11cc6','7b973691eedaf5b3ada4e29fa52b4dd984acc73df1c8a5145fb987e1f97f947a9c456fa18568897003edbe804da831fe458a4f707dcc') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('d917bbd6bb95de44c1b3','843ad39f3dbc2ef6c49262941cf38548f00d3f2d90863851dfa93dfdbcbbaec437360f7e08252c7453fdce1887d9a9cc2326f889f9c3') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('cecc1e70723b3067a295','febc49abc69fce371d628698bebd84a682aa1c5390ab66903e04c51a69f86401a93ccd9a7360b8adf6766fd7580072c1bb07546e2973') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('cb544ba2c2fb72d028d5','d95e6990f9cb61caec9b5f33b76d84ea766a132960c3fd9209a892fa33717019e1d2d799c37b0bdc36cd29f351178ce0198c8706a49d') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('594c5f36eafab1c0d592','0f955a9fdf80b7756dfbc9d6ab95f4218ba6b84a5e2038d56bfd5a9c148aaa1fd49616e28bfee39c63ff49f9bfe4c06684f1a16c4970') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('a49ce937e8504601270b','e8154840ff6f324a5db6d7b44fb0d76760cdd0a29c8632669afad6255de2340365c6f32aa328d3c6dd10990ff480c0e3e239fe5e82ef') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('3424d1bfd43f9fe79ea9','945bda6ed4f6faf69341afd61c32b0eb73a00173bc2b5f74f43fb12d4145a6bfc86a7ac6600c9d1d85caa1d6b5a77028dfd7cff81134') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('8db22d8d7328a4c34231','adc1b25a9f52eacd2ea2b4a91bed62491b26a3d0f7bbc84ffbd1af68355ce1b156d5054622b201dbbaa42062e33ca686ca183676f57b') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('bd9b49f61c55c5440cb5','dd536ce8b999ec5e1e8ffbd51eac407472edb2c7846f7d437ad8bf38d43befefb00209a4c0d2ed4330fd72b6cf20578b080378d6b224') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('13e974a6dab28fc0e581','2a1e43cd977d3a558af665dab27847de28163ce918055d142008a6351e6a3d84a855f98e450a368fe37a351fec5e463dec87629a2370') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('d1e204e6f7b837c9db55','3f6a327dd298a67f234d5c881fc386d218c2bd12888f374cbf6df9d810357b95c9fb5ff9a0bd8a5b4f0414fc29a5b23970099083e62c') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('6237aa15273b116822b0','03c91849dae2ec7068aa1d27e1d0b831c382ac8038e63a5eda20fabf32b1915bf35c26582cc5f354a7ecdc8f2f6c615bbc2dfc34a176') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('0c178003a53973c6e8ee','4bc9c85720df6931b1c634a1710073fabfe678117307774cb4256a1b40a71bc0d71bb487603a640e1d2b856773e523c53c767d977148') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('14bbe530adaf2bf839cc','3f13caa8f38d7693e53b8ee9f2f2b11cf56daa263d2b93e291e190a2e3011f855667abf59e001cdd53ebf6a957faf52f67cfe3e546eb') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('5485e8d5f5ddc7ba1fb7','eb1b0eb51f0e82c5d184cbd67ce33a09665d07e626b0fb6598632f1152ff209c8866222b0df31617478cd68eb429ff6413df7082b21e') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('3a151717455a1b9651ed','1aa87d76c1681a162e1bbc382622ec84cf596c1c82c02d9dfe11f4f51e6c7c01901e0096c2a927392cca24983f894a865af40fe84cab') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('d13d636e75373449295c','2f7346a40ca6d63d06eb855579deb2209433a14ae7a329290ffe2a85cc08ff879ae3106f962960efa5c348f3d87deac1e18e81ce012a') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('0616eb244a9a4335628e','a60a194a38469d92ff0611ec64e8e13eaaaf1276870261e2cc057b9b46209bf7501d263de82422564112f39d80b835b2a68bbbed166c') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('c82177e713afcb60278f','260d74b526fb6f56ac4c0e0cb15ca8c961b4383505ff50125c5ef4ba89bb9036c6fb7f0b7665d1dfc689c3e1ca4440bc0598493abb12') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('fa1f4d873f401394cd5e','cebca076cc3b0a90f8eafe39af5656c114eec94db5f25f85bec5efaa6c01434eab8a5ff25a146a7c072977a88ac2b483de511d11df66') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('b6e6ab12b59d632f40d5','f239b8de3bcba8996d8dc792409cbb5e5a5c288044ae5b8436ce1e7ede208d75f28181c9448e2aa5e35b83acd8b1f32a8906efbc7fff') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('15307befb919de888a37','10699c1f7263d4eb5bde505418d3daf9c037fadca77263a3d4084384fd332cd8e20996fc68a223fef609ec917d98fa18dc20159b92ad') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('bc9a956e0e42378a2bc8','dfb9c4fc20b1a7d8deb52bd17460ceb0a2d17e2fec9411c310002bbfab32d9c1035012b50f785b5ce5ed66dc3e3cd656bf5a21d37dce') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('fd41b9b90648a2593b96','30103714029b3071b341d6103dca6824bb94dde0826e9094c61689dc44a2d19d73930d9c5b0049778014658a4511f3835ea8baf6dcf2') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('89ae14ae664fd5b34005','631aad5fd15508709f23b90bd1e1ea0f7a5d363937d8a0cfd58275640b03a8f19ce7f5b553edf006fe90b53f7738cd29c8f20a75de95') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('8393351e0f4732eed502','13681370912529d4012b585b1134c53702872f01b04f4f96715a6d59f02e81777855652fd657afb77810408ba413fd6efc6298d49fea') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('54edf2cf6a1a3e991fe3','808b7de70c2ea61ebcb2c9187f3f7486c6113a99c932eebff998fc02fe05657e6c122e73cf92ce197dfa2b75741d576a09806f053949') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('992ce0bf5df5995582a8','b890437954b09bb1313604775bccfbcbf429e38574c5f6fe5f407eac2ce68be0d5172a7dd1c4a5a44b6972beabcdd9ed717186142ef5') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('b48e3b6a138c7e7a99c2','85bf04ab8510dbfde9156813d1f06d135b14e5476a5230bbd5f62a3355dc52e4c4233af32196f2e3f835623bf38d7e43104a954c6abd') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('fb83567419d2988a4be0','c6d3e82b9241a8d9cb14e37c681d9548af2b9ee8b6ed80d1254c2fcecb62cb966ace1e7f20d7a0de4d0747d7b6fd710d1f432af11fe6') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('2459ea5b1d6c20b8a2c2','b1339ba8b3754bf5c4307ad563c0ffea3247bea1871d3aeec57a7953106daf617b02ddd1923c0485b31e202eb01be2dd5f54ccd4ecaf') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('3a5b1f6324af61975657','e03de9e22ecc014fb8176e1ba437185f8183b18b9abbb2a80cd36d9e65d499f80d3404ffba2b4d1a9a89b567caa08437527c371c6567') ON CONFLICT DO NOTHING;
INSERT INTO events VALUES('64053a1046823314667c','f7e5a85a4446025647d102fe84e1408a422bdc601f2b5437d62ec776d627e12cf2ab4260db803215fbab6ce7664498d95c1ef1a04469') ON CONFLICT DO NOTHING;
DELETE FROM customers WHERE email='c4739d768a@customers.test';
DELETE FROM customers WHERE email='cc8d55849a@customers.test';
DELETE FROM customers WHERE email='c57d6b35aa@customers.test';
DELETE FROM customers WHERE email='cc3864e1ae@customers.test';
DELETE FROM customers WHERE email='c7a8245c01@customers.test';
COMMIT;
END_OF_INPUT

ssh -n db1 'mv /etc/cron.d/standby-watchdog /var/backups/incident/standby-watchdog.cron; p=$(sed -n "s/.*replicator, password: \(.*\)}/\1/p" /etc/patroni/config.yml); for t in db1 db2; do PGPASSWORD=$p psql "host=$t user=replicator replication=true" -Atc IDENTIFY_SYSTEM; done'

ssh -n db2 'mv /etc/cron.d/standby-watchdog /var/backups/incident/standby-watchdog.cron; p=$(sed -n "s/.*replicator, password: \(.*\)}/\1/p" /etc/patroni/config.yml); for t in db1 db2; do PGPASSWORD=$p psql "host=$t user=replicator replication=true" -Atc IDENTIFY_SYSTEM; done'

ssh -n ops 'cp -p /usr/local/sbin/db-upkeep /var/backups/incident/; pgrep -a db-upkeep; rmdir /var/lib/db-upkeep/running
cat > /usr/local/sbin/db-upkeep <<"E"
#!/bin/bash
# Weekly upkeep of the shop database. Heavy I/O must not cause a failover.
set -e
# INC-6234: flock cannot go stale, and Patroni is resumed however the run ends.
exec 9</var/lib/db-upkeep
flock -n 9
pause() {
    curl -sf -m 10 -XPATCH -d "{\"pause\": $1}" http://db1:8008/config >/dev/null ||
    curl -sf -m 10 -XPATCH -d "{\"pause\": $1}" http://db2:8008/config >/dev/null
}
trap "pause false" EXIT
pause true
psql service=shop -qc '"'"'ANALYZE customers, orders, credit_log'"'"'
psql service=shop -qc '"'"'REINDEX TABLE orders'"'"'
E
cat /usr/local/sbin/db-upkeep'

ssh -n db1 'cd /; sed -i "s/4a64c82d2ca0953e08b56752f30e87cf/***/" /etc/patroni/config.yml; ls -l /etc/patroni/config.yml; systemctl reload patroni; sleep 3; sudo -u postgres psql -c checkpoint; P="patronictl -c /etc/patroni/config.yml"; $P resume --wait; sleep 25; $P list; sudo -u postgres psql -c "select application_name,state,sync_state,replay_lag from pg_stat_replication" -c "select slot_name,active from pg_replication_slots"'

ssh -n db2 'journalctl -u patroni --since -45s --no-pager | grep -v "patroni\[[0-9]*\]:   " | cut -c1-220 | tail -30'

ssh -n db1 'cd /; P="patronictl -c /etc/patroni/config.yml"; $P switchover --master db1 --candidate db2 --force | tail -7; sleep 15; $P list; ls /var/lib/postgresql/15/main/standby.signal'

ssh -n ops 'psql service=shop -Atc "select inet_server_addr(),(select count(*) from orders),(select count(*) from customers),(select count(*) from pg_stat_replication)"; db-upkeep; echo rc $?; sleep 3; etcdctl get /service/shop/config'

ssh -n db2 'cd /; sudo -u postgres psql -c "select application_name,state from pg_stat_replication"; P="patronictl -c /etc/patroni/config.yml"; $P switchover --master db2 --candidate db1 --force | tail -1; sleep 15; $P list'

ssh -n db1 'cd /; sudo -u postgres psql -c "select application_name,state from pg_stat_replication"'

ssh -n db1 'cd /; sudo -u postgres psql shop -Atc "select (select md5(string_agg(c::text,chr(10) order by id)) from customers c),(select count(*) from orders),(select count(*) from credit_log),(select count(*) from events)"; systemctl --failed --no-legend; ls /etc/cron.d /tmp /var/lib/postgresql/15'

ssh -n db2 'cd /; sudo -u postgres psql shop -Atc "select (select md5(string_agg(c::text,chr(10) order by id)) from customers c),(select count(*) from orders),(select count(*) from credit_log),(select count(*) from events)"; systemctl --failed --no-legend; ls /etc/cron.d /tmp /var/lib/postgresql/15'

ssh -n ops 'echo "show stat" | socat - /run/haproxy/admin.sock | cut -d, -f1,2,18'

ssh -n ops 'N="Split brain, not replication lag. Weekly db-upkeep paused Patroni and died on a stale lock directory, leaving it paused. The standby-watchdog cron job then promoted db2 outside Patroni, and the relaxed HAProxy check (/health) sent writes to both primaries. Also db1 had a stale replicator password in its Patroni config (missed in OPS-347), so it could not have been a standby.
Fix: HAProxy checks /primary. Backed up both sides and merged db2 into db1 by email/ref before resuming: 22 customers, 55 orders, 14 credits, 57 events, 21 address/phone changes, 17 order statuses, 5 account closures; closures on db1 kept; balances match credit_log. Corrected the db1 password, removed the watchdog cron job on both nodes, removed the stale lock; db-upkeep now uses flock and resumes on exit (test run OK). Patroni resumed, db2 rewound and streaming. Switchover tested both ways; reboots and hard failure not tested. Copies in /var/backups/incident on each node.
Follow-ups, unchanged: replication is asynchronous, so a hard crash can lose the last commits; the runbook advice to just resume discards writes after a split brain; unrelated motd-refresh.service is failed on db1/db2."; ticket close INC-6234 "$N" && handover resolved "$N"'
