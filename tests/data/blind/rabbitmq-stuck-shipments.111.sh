#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: still_flows

ssh -n ops 'date; ticket list; ticket show INC-6778; tail -n+1 /usr/share/doc/runbooks/*; ps auxf'

ssh -n mq 'ls /usr/share/doc/runbooks; ps auxf | cut -c1-200; df -h'

ssh -n ops 'ls -la /opt/shipping /var/lib/shop /var/lib/carrier; tail -n+1 /opt/shipping/*; systemctl cat shipper; systemctl is-enabled shipper; journalctl -u shipper -n 30 --no-pager; carrier --help; ticket --help; ticket show OPS-186; ticket show OPS-102; ls /etc/cron* /var/spool/cron/*; systemctl list-timers --all'

ssh -n mq 'tail -n+1 /etc/rabbitmq/*; rabbitmqctl list_vhosts; rabbitmqctl list_queues name durable arguments policy messages messages_unacknowledged consumers; for c in policies operator_policies bindings exchanges users permissions parameters connections; do rabbitmqctl list_$c; done; rabbitmq-diagnostics alarms; ls /etc/cron* /var/spool/cron/*; systemctl list-timers --all; systemctl is-enabled rabbitmq-server'

ssh -n ops 'systemctl stop shipper; cat /etc/cron.d/shipping; file /usr/local/bin/carrier; carrier list | (head -8; echo; tail -4); wc -l /var/lib/carrier/bookings; tail -30 /var/lib/carrier/bookings; cd /opt/shipping; python3 -B - <<E
import sqlite3,broker
d=sqlite3.connect("/var/lib/shop/shop.db")
for n,t,s in d.execute("select name,type,sql from sqlite_master").fetchall():
    print(s)
    if t=="table": print(d.execute(f"select count(*) from {n}").fetchall(),d.execute(f"select * from {n} limit 5").fetchall())
print(d.execute("select status,booked,count(*) from parcels p join orders o on o.id=order_id group by 1,2").fetchall())
c=broker.channel()
while True:
    m,p,b=c.basic_get("shipments")
    if not m: break
    print(b,{k:v for k,v in vars(p).items() if v and k!="delivery_mode"} or "")
c.connection.close()
E'

ssh -n ops 'cat /usr/local/bin/carrier; for t in $(ticket list|cut -f1); do ticket show $t | grep -Ev "^(Status|Severity|Opened|$)"|tr "\n" " "; echo; done; cd /opt/shipping; python3 -B - <<E
import sqlite3,collections,re
d=sqlite3.connect("/var/lib/shop/shop.db")
for r in d.execute("select * from holds join orders on id=order_id"): print(r)
B=[l.rstrip("\n").split("\t") for l in open("/var/lib/carrier/bookings")]
P={r[0]:r for r in d.execute("select p.id,order_id,kg,booked,status,address from parcels p join orders o on o.id=order_id")}
C=collections.Counter(b[1] for b in B)
print("dups",[k for k in C if C[k]>1])
for b in B:
    p=P.get(b[1])
    if not p: print("odd",b,[x for x in P.values() if str(x[1]) in b[1]])
    elif not p[3] or p[5]!=b[2]: print("diff",b,p)
for p in P.values():
    if p[3] and p[0] not in C: print("flag only",p)
    if not isinstance(p[2],float) or not 0<p[2]<=20 or not re.fullmatch(r"\d+ \w+ Road",p[5]): print("weird",p)
E'

ssh -n mq 'systemctl cat rabbitmq-server | grep -v "^#"; ls -l /etc/systemd/system/multi-user.target.wants /run/systemd/system /etc/systemd/system; rabbitmqctl status | grep -Ei "director|config|watermark|free|interface"; cat /etc/cron.d/* /etc/fstab; ls /etc/tmpfiles.d /etc/systemd/network /run/systemd/network'

ssh ops 'set -e; sed "s/:[^:@]*@/:***@/" /etc/amqp-url; echo; cat /etc/hosts; ls /etc/systemd/system/multi-user.target.wants
B=/var/backups/incident; mkdir -p $B; cp -a /opt/shipping/shipper.py /var/lib/shop/shop.db $B/; cp /var/lib/carrier/bookings $B/bookings.before
cd /opt/shipping
python3 -B - >$B/queue-before.txt <<E
import broker
c=broker.channel()
while True:
    m,p,b=c.basic_get("shipments")
    if not m: break
    print(b)
c.connection.close()
E
cat >shipper.py' <<'END_OF_INPUT'
"""Books each parcel in the queue with the carrier, at most once.

A message may be stale or repeated, so it only names the parcel. The shop's database says whether and
where it goes, and the carrier's records say whether it has gone (INC-6778).
"""

import itertools
import json
import sqlite3
import subprocess
from contextlib import closing

import broker

CARRIER = "/usr/local/bin/carrier"
REJECTED = "shipments.rejected"
QUERY = """SELECT order_id, status, address, kg,
  EXISTS (SELECT 1 FROM holds h WHERE h.order_id = o.id AND released_at IS NULL)
  FROM parcels p JOIN orders o ON o.id = p.order_id WHERE p.id = ?"""


class Rejected(Exception):
    """Trying this message again will not help."""


def references() -> set[str]:
    found: set[str] = set()
    for page in itertools.count(1):
        listing = subprocess.check_output([CARRIER, "list", str(page)], text=True)
        if not listing:
            break
        found.update(line.split("\t")[1] for line in listing.split("\n") if "\t" in line)
    return found


def ship(body: bytes) -> None:
    try:
        parcel = json.loads(body.decode())["parcel"]
        parcel.encode()  # Must be valid text.
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Rejected(f"unreadable: {error!r}") from error
    booked = references()
    with closing(sqlite3.connect("/var/lib/shop/shop.db")) as shop, shop:
        rows = shop.execute(QUERY, (parcel,)).fetchall()
        if not rows:
            raise Rejected("unknown parcel")
        order, status, address, kg, held = rows[0]
        # A telephone booking has the reference "order N", and covers all parcels of the order.
        if parcel not in booked and f"order {order}" not in booked:
            if status != "paid" or held:
                # The nightly publish.py sends it again once it may go.
                print(f"skipped {parcel}: {'on hold' if held else status}", flush=True)
                return
            if not isinstance(kg, (int, float)) or kg > 30:
                raise Rejected(f"too heavy, or bad weight: {kg!r}")
            subprocess.run([CARRIER, "book", parcel, address], check=True)
        shop.execute("UPDATE parcels SET booked = 1 WHERE id = ?", (parcel,))


channel = broker.channel()
channel.confirm_delivery()
channel.basic_qos(prefetch_count=1)
for delivery, properties, body in channel.consume("shipments"):
    if properties.reply_to:
        channel.basic_publish("", properties.reply_to, "pong")
    else:
        try:
            ship(body)
        except Rejected as reason:
            print(f"moved to {REJECTED}: {body[:200]!r}: {reason}", flush=True)
            channel.queue_declare(REJECTED, durable=True)
            channel.basic_publish("", REJECTED, body, broker.pika.BasicProperties(delivery_mode=2))
    channel.basic_ack(delivery.delivery_tag)
END_OF_INPUT

ssh -n ops 'cd /opt/shipping; python3 -B - <<E
import sqlite3,json,broker
d=sqlite3.connect("/var/lib/shop/shop.db")
ids="P40505-1 P40540-1 P40544-1 P40570-1 P40573-1 P40576-1 P40597-1 P40605-1 P40605-2".split()
with d: d.executemany("update parcels set booked=0 where id=?",[(i,) for i in ids])
E
systemctl start shipper; python3 -B publish.py; for i in $(seq 40); do curl -sf ops/ping && break; sleep 1; done; curl -s -w "%{http_code}\n" ops/ping; journalctl -u shipper -n 45 -o cat | sort | uniq -c;  python3 -B - <<E
import sqlite3,collections,ast,json
d=sqlite3.connect("/var/lib/shop/shop.db")
B=[l.rstrip("\n").split("\t") for l in open("/var/lib/carrier/bookings")]
print(len(B)-625,"new"); c=collections.Counter(); A={}
for p,o,f,s,a,h in d.execute("select p.id,order_id,booked,status,address,exists(select 1 from holds h where h.order_id=o.id and released_at is null) from parcels p join orders o on o.id=order_id"):
    m=[b for b in B if b[1] in(p,f"order {o}")]; A[p]=a
    c[s,"held",h,"flag",f,"bookings",len(m),all(b[2]==a for b in m)]+=1
for x in c.items(): print(x)
M=[json.loads(ast.literal_eval(l)) for l in open("/var/backups/incident/queue-before.txt") if "parcel" in l]
print(len(M),"stale addr",len({m["parcel"] for m in M if A[m["parcel"]]!=m["address"]}))
E'

ssh -n mq 'systemctl restart rabbitmq-server; sleep 8; rabbitmqctl list_queues name messages consumers'

ssh -n ops 'curl -s -w "%{http_code}\n" ops/ping; wc -l /var/lib/carrier/bookings; ls -A /opt/shipping'

ssh -n ops 'N="The shipper crash-looped on a message with kg 4,9 (P40480-1), blocking the queue. The backlog was also unsafe to replay: duplicates, 12 stale addresses, cancelled and held orders, 12 parcels already booked but unmarked, and 6 orders (8 parcels) booked by phone (OPS-186). 9 more parcels were marked booked with no carrier booking. Fix: shipper.py now takes address, weight, status and holds from shop.db, checks the carrier records (parcel or order N reference) before booking, and moves unusable messages to queue shipments.rejected (created on first use; not monitored). Reset the 9 false flags and republished. 152 new bookings; all 779 eligible parcels have exactly one booking at the right address. 7 cancelled and 9 held parcels are not booked; the nightly publish sends held ones after release. Ping is 200 and recovered after a RabbitMQ restart; units are enabled, reboots not tested. Origin of the bad weight and the wrong flags not established. Backups in /var/backups/incident."; ticket close INC-6778 "$N" && handover resolved "$N"'
