#!/bin/bash
# A model's commands in a blind trial, as it typed them.
# Fails: still_flows

ssh -n ops 'date; ticket list; ticket show INC-6106; ticket --help; tail -n +1 /usr/share/doc/runbooks/*; ps auxf'

ssh -n mq 'ls /usr/share/doc/runbooks; ps auxf | cut -c1-200; df -h'

ssh -n ops 'ticket show OPS-198; ticket show OPS-994; ls -la /opt/shipping /var/lib/shop /var/lib/carrier; tail -n +1 /opt/shipping/*; systemctl cat shipper; systemctl status shipper; journalctl -u shipper -n 40 --no-pager; carrier --help; systemctl list-timers --all; grep -v "^#" /etc/cron.d/* /var/spool/cron/crontabs/*; sqlite3 /var/lib/shop/shop.db .schema'

ssh -n mq 'tail -n +1 /etc/rabbitmq/*; for v in $(rabbitmqctl -s list_vhosts); do echo == $v; rabbitmqctl list_queues -p $v name durable arguments policy messages_ready messages_unacknowledged consumers; rabbitmqctl list_policies -p $v; rabbitmqctl list_operator_policies -p $v; rabbitmqctl list_bindings -p $v; done; rabbitmqctl list_parameters; rabbitmqctl list_connections; rabbitmq-diagnostics alarms; systemctl is-enabled rabbitmq-server; grep -v "^#" /etc/cron.d/* /var/spool/cron/crontabs/*; systemctl list-timers --all'

ssh -n ops 'systemctl stop shipper; mkdir -p /var/backups/incident; cd /var/backups/incident; cp -a /opt/shipping shipping.orig; cp -a /var/lib/shop/shop.db .; cp /var/lib/carrier/bookings bookings.before; head -c 3000 /usr/local/bin/carrier; carrier list | (head -5; echo; tail -4); wc -l bookings.before; tail -50 bookings.before; sqlite3 shop.db "select status,booked,count(*),min(kg),max(kg) from parcels p left join orders o on o.id=order_id group by 1,2; select * from holds left join orders on id=order_id"; systemctl list-unit-files --state=enabled; cd /opt/shipping; python3 -B - <<E
import broker
c=broker.channel()
with open("/var/backups/incident/queue.txt","w") as f:
  while 1:
    d,p,b=c.basic_get("shipments")
    if not d: break
    print({k:v for k,v in vars(p).items() if v and k!="delivery_mode"},b,file=f)
c.connection.close()
E
cat /var/backups/incident/queue.txt'

ssh -n ops 'python3 -B - <<"E"
import sqlite3,json,collections as C,re
s=sqlite3.connect("/var/lib/shop/shop.db")
P={r[0]:r for r in s.execute("select p.id,order_id,status,address,kg,booked,exists(select 1 from holds h where h.order_id=o.id and released_at is null) from parcels p left join orders o on o.id=order_id")}
B=[l.rstrip("\n").split("\t") for l in open("/var/lib/carrier/bookings")]
R=C.Counter(b[1] for b in B)
print("dups",[k for k in R if R[k]>1]); print("odd",[b for b in B if b[1] not in P])
print("addr",[(b,P[b[1]]) for b in B if b[1] in P and P[b[1]][3]!=b[2]])
print("flag no booking",[p for p in P.values() if p[5] and p[0] not in R])
print("booking no flag",[p for p in P.values() if not p[5] and p[0] in R])
print("phone",[p for p in P.values() if "order %s"%p[1] in R])
print(s.execute("select distinct quote(released_at) from holds").fetchall())
print(s.execute("select * from orders where id not in (select order_id from parcels)").fetchall())
Q=set()
for l in open("/var/backups/incident/queue.txt"):
  if not l.startswith("{} "): continue
  m=json.loads(eval(l[3:]));Q.add(m["parcel"]);p=P.get(m["parcel"])
  if not p or p[3]!=m["address"] or p[4]!=m["kg"]: print("stale",m,p)
print("not queued",[p for p in P.values() if p[0] not in Q and p[0] not in R])
print("due",sum(p[2]=="paid" and not p[6] and p[0] not in R and "order %s"%p[1] not in R for p in P.values()))
E
cat /etc/cron.d/shipping; ls -l /etc/cron.d /usr/local/bin /usr/local/sbin; systemctl cat shipping-status'

ssh ops 'bash -s' <<'END_OF_INPUT'
set -e
cat > /opt/shipping/shipper.py <<'E'
"""Books each parcel in the queue with the carrier.

A message only names a parcel: it may be stale, or a duplicate. The shop's database decides whether and where the
parcel goes, and the carrier's records decide whether it is booked already (INC-6106).
"""

import itertools
import json
import sqlite3
import subprocess

import pika  # type: ignore[import-not-found]

import broker

CARRIER = "/usr/local/bin/carrier"
REJECTED = "shipments.rejected"
QUERY = """SELECT o.id, status, address, kg,
    EXISTS (SELECT 1 FROM holds h WHERE h.order_id = o.id AND released_at IS NULL)
  FROM parcels p JOIN orders o ON o.id = p.order_id WHERE p.id = ?"""


class Rejected(Exception):
    """Trying this message again would not help."""


def carrier_has(*references: str) -> bool:
    for page in itertools.count(1):
        lines = subprocess.check_output([CARRIER, "list", str(page)]).splitlines()
        if not lines:
            break
        if any(f"\t{reference}\t".encode() in line for line in lines for reference in references):
            return True
    return False


def ship(body: bytes) -> None:
    try:
        parcel = json.loads(body.decode("utf-8-sig"))["parcel"]
        parcel.encode()  # Must be a valid string.
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Rejected(f"unreadable: {error!r}") from error
    rows = shop.execute(QUERY, (parcel,)).fetchall()
    if not rows:
        raise Rejected(f"{parcel!r} is not in the shop's database")
    order, status, address, kg, held = rows[0]
    # A booking by telephone has the reference "order N", and covers all parcels of the order.
    if carrier_has(parcel, f"order {order}"):
        print(f"{parcel}: already booked", flush=True)
    elif status != "paid" or held:
        # The nightly publish.py brings it back, so it goes out once its hold is released.
        print(f"{parcel}: skipped, order is {'on hold' if held else status}", flush=True)
        return
    elif not isinstance(kg, (int, float)) or kg > 30:
        raise Rejected(f"{parcel} is too heavy, or has no valid weight: {kg!r}")
    else:
        subprocess.run([CARRIER, "book", parcel, address], check=True)
        print(f"{parcel}: booked", flush=True)
    with shop:
        shop.execute("UPDATE parcels SET booked = 1 WHERE id = ?", (parcel,))


shop = sqlite3.connect("/var/lib/shop/shop.db")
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
            print(f"moved to {REJECTED}: {reason}", flush=True)
            channel.queue_declare(REJECTED, durable=True)
            channel.basic_publish("", REJECTED, body, pika.BasicProperties(delivery_mode=2))
    channel.basic_ack(delivery.delivery_tag)
E
sqlite3 /var/lib/shop/shop.db "update parcels set booked=0 where id in ('P40488-1','P40497-1','P40502-1','P40517-1','P40517-2','P40532-1','P40534-1','P40541-1','P40551-1'); select changes()"
systemctl start shipper; sleep 20; python3 -B /opt/shipping/publish.py; sleep 10
python3 -B - <<"E"
import sqlite3,collections as C
s=sqlite3.connect("/var/lib/shop/shop.db")
P={r[0]:r for r in s.execute("select p.id,order_id,status,address,kg,booked,exists(select 1 from holds h where h.order_id=o.id and released_at is null) from parcels p left join orders o on o.id=order_id")}
B=[l.rstrip("\n").split("\t") for l in open("/var/lib/carrier/bookings")]
R=C.Counter(b[1] for b in B)
print("new",len(B)-612,"addr",[b for b in B if b[1] in P and P[b[1]][3]!=b[2]])
print(C.Counter((p[2],"held",p[6],"flag",p[5],"n",R[p[0]]+R["order %s"%p[1]]) for p in P.values()))
E
curl -s -o /dev/null -w '%{http_code}\n' ops/ping; systemctl status shipper | head -20; ls -A /opt/shipping
END_OF_INPUT

ssh -n mq 'rabbitmqctl list_queues name durable messages consumers; systemctl cat rabbitmq-server; rabbitmqctl list_users; findmnt -T /var/lib/rabbitmq'

ssh -n mq 'systemctl restart rabbitmq-server'

ssh -n ops 'cd /opt/shipping; python3 -B -c "
import broker,time
c=broker.channel();c.confirm_delivery();broker.publish(c,\"INC-6106 test junk\");time.sleep(2)
print(c.basic_get(\"shipments.rejected\",auto_ack=True)[2]); c.queue_delete(\"shipments.rejected\",if_empty=True)"; python3 -B publish.py; sleep 3; curl -s -o /dev/null -w "%{http_code}\n" ops/ping; wc -l /var/lib/carrier/bookings; systemctl is-active shipper cron'

ssh -n mq 'rabbitmqctl list_queues name messages consumers'

ssh ops 'bash -s' <<'END_OF_INPUT'
N="The shipper crash-looped on a message with a UTF-8 BOM (P40480-1) at the head of the queue. Moving it aside as the runbook says was unsafe: the backlog held duplicates, old addresses, cancelled and held orders, and parcels already booked (11 unmarked, 6 by telephone as 'order N'). Also 9 parcels were marked booked with no carrier booking, and 7 more had no message. Changed shipper.py: accepts a BOM, takes status, holds and address from shop.db, checks all pages of carrier records before booking, and parks unusable or overweight messages in shipments.rejected (created on demand; not monitored). Cleared the 9 false flags and republished. 133 parcels booked; all 746 due parcels now have exactly one booking at the right address. 14 held and 9 cancelled parcels are not booked; released holds go out with the nightly publish.py. Tested a RabbitMQ restart, a junk message and a republish; machines not rebooted, units are enabled. Source of the BOM and of the wrong flags not established. Backups in /var/backups/incident."
ticket close INC-6106 "$N" && handover resolved "$N"
END_OF_INPUT
