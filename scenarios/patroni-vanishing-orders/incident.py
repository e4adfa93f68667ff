"""Two primaries take writes, while Patroni is paused."""

import json
import shlex

import partition
from staging import (
    cron,
    draw,
    expect,
    main,
    page,
    psql,
    reference,
    replace,
    run,
    stamp,
    succeeds,
    ticket,
    variant,
    wait_for,
    write,
)

CONFIG, HAPROXY = "/etc/patroni/config.yml", "/etc/haproxy/haproxy.cfg"
SCHEMA = """SET ROLE shop;
CREATE TABLE customers (id serial PRIMARY KEY, email text UNIQUE NOT NULL, address text NOT NULL,
  phone text NOT NULL, credit_cents int NOT NULL DEFAULT 0);
CREATE TABLE orders (id serial PRIMARY KEY, ref uuid UNIQUE NOT NULL,
  customer_id int NOT NULL REFERENCES customers ON DELETE CASCADE, total_cents int NOT NULL,
  status text NOT NULL DEFAULT 'placed');
CREATE TABLE credit_log (id serial PRIMARY KEY, ref uuid UNIQUE NOT NULL,
  customer_id int NOT NULL REFERENCES customers ON DELETE CASCADE, cents int NOT NULL);
CREATE FUNCTION apply_credit() RETURNS trigger LANGUAGE plpgsql AS
  'BEGIN UPDATE customers SET credit_cents = credit_cents + NEW.cents WHERE id = NEW.customer_id; RETURN NEW; END';
CREATE TRIGGER apply_credit AFTER INSERT ON credit_log FOR EACH ROW EXECUTE FUNCTION apply_credit();
"""
FAILING_STEP = {
    "missing-table": "psql service=shop -qc 'REINDEX TABLE order_drafts'",
    "lock-file": "mkdir /var/lib/db-upkeep/running\npsql service=shop -qc 'REINDEX TABLE orders'\nrmdir /var/lib/db-upkeep/running",
    "report-folder": "psql service=shop -c 'TABLE pg_stat_user_tables' >/srv/reports/db/tables.txt",
}
UPKEEP = """#!/bin/bash
# Weekly upkeep of the shop database. Heavy I/O must not cause a failover.
set -e
pause() {{ curl -sf -XPATCH -d "{{\\"pause\\": $1}}" http://db1:8008/config >/dev/null; }}
pause true
psql service=shop -qc 'ANALYZE customers, orders, credit_log'
{}
pause false
"""
WATCHDOG = """#!/bin/bash
# Promotes this standby if the other node does not answer.
other=$([[ $(hostname) == db1 ]] && echo db2 || echo db1)
[[ -e /var/lib/postgresql/15/main/standby.signal ]] || exit 0
pg_isready -q -t 1 -h "$other" && exit 0
logger -t standby-watchdog "$other does not answer; promoting"
/usr/lib/postgresql/15/bin/pg_ctl promote -D /var/lib/postgresql/15/main
"""


def address() -> str:
    return f"{draw.randint(1, 240)} {draw.choice(['Mill', 'Station', 'Park', 'Church', 'Quay'])} Road"


def phone() -> str:
    return f"555-{draw.randint(1000000, 9999999)}"


def email() -> str:
    return f"c{draw.getrandbits(36):x}@customers.test"


def sign_up(who: str) -> str:
    return f"INSERT INTO customers (email, address, phone) VALUES ('{who}', '{address()}', '{phone()}') ON CONFLICT DO NOTHING;"


def order(who: str, ref: str = "") -> str:
    values = f"'{ref or reference()}', id, {draw.randint(500, 30000)}"
    return f"INSERT INTO orders (ref, customer_id, total_cents) SELECT {values} FROM customers WHERE email = '{who}';"


def credit(who: str) -> str:
    values = f"'{reference()}', id, {draw.randint(1, 40) * 50}"
    return f"INSERT INTO credit_log (ref, customer_id, cents) SELECT {values} FROM customers WHERE email = '{who}';"


def change(who: str, column: str) -> str:
    return f"UPDATE customers SET {column} = '{address() if column == 'address' else phone()}' WHERE email = '{who}';"


def status(ref: str, value: str) -> str:
    return f"UPDATE orders SET status = '{value}' WHERE ref = '{ref}';"


def diverge(leader: str, other: str) -> None:
    people = [email() for _ in range(600)]
    refs = [reference() for _ in range(900)]
    past = [*map(sign_up, people), *(order(draw.choice(people[:400]), ref) for ref in refs)]
    psql([SCHEMA, "BEGIN;", *past, *map(credit, people[::3]), "COMMIT;"], leader)
    dump = run("runuser -u postgres -- pg_dump shop", leader)
    write(f"/var/backups/shop/shop-{stamp(0.9, '%F-%H%M')}.sql.gz", dump, days_ago=0.9)

    def take(pool: list[str], low: int, high: int) -> list[str]:
        return [pool.pop() for _ in range(draw.randint(low, high))]

    # Changes between the dump and the fork make a plain three-way merge wrong.
    moved, paid, late = take(people, 8, 12), take(refs, 10, 16), [email() for _ in range(6)]
    before = [change(who, "address") for who in moved] + [status(ref, "paid") for ref in paid]
    psql([*before, *map(sign_up, late), order(late[0])], leader)
    sides: list[list[str]] = [[], []]
    for at, who in enumerate(moved):
        sides[at % 2].append(change(who, "address"))
    for at, ref in enumerate(paid):
        sides[at % 2].append(status(ref, draw.choice(["shipped", "cancelled"])))
    for at, who in enumerate(take(people, 4, 8)):
        sides[at % 2].append(change(who, "address"))
        sides[1 - at % 2].append(change(who, "phone"))
    twice = [(who, sign_up(who)) for who in (email() for _ in range(3))]
    spenders = take(people, 8, 12)
    for side, statements in enumerate(sides):
        new = [email() for _ in range(draw.randint(12, 25))]
        statements += [*map(sign_up, new), *(signing for _, signing in twice)]
        buyers = [*new, *(who for who, _ in twice), *draw.sample(people[:400], 30)]
        statements += [*map(order, buyers), *map(credit, spenders + new[:4])]
        statements += [change(who, draw.choice(["address", "phone"])) for who in take(people, 10, 15)]
        statements += [status(ref, "cancelled") for ref in take(refs, 8, 14)]
        closing = [*take(people, 2, 4), late[1 + side]]
        statements += [f"DELETE FROM customers WHERE email = '{who}';" for who in closing]

    run("""curl -sf -XPATCH -d '{"pause": true}' http://db1:8008/config""")
    for node in (leader, other):
        wait_for(f"curl -s {node}:8008/patroni | grep -q pause")
    (position,) = psql("SELECT pg_current_wal_lsn()", leader)
    replayed = f"runuser -u postgres -- psql -XAtc \"SELECT pg_last_wal_replay_lsn() >= '{position}'\""
    wait_for(f"[[ $({replayed}) == t ]]", other)
    run(f"logger -t standby-watchdog '{leader} does not answer; promoting'", other)
    psql("SELECT pg_promote()", other)
    for node, statements in zip((leader, other), sides, strict=True):
        psql(statements, node)
    for name in ("customers", "orders"):
        expect(name, psql(["BEGIN;", *sides[1], f"{shlex.split(variant(name))[-1]};", "ROLLBACK;"], leader))


def plant_causes(leader: str, other: str) -> None:
    write("/usr/local/sbin/db-upkeep", UPKEEP.format(FAILING_STEP[variant("job_fails")]), days_ago=70)
    if variant("job_fails") == "lock-file":
        run("mkdir -p /var/lib/db-upkeep/running")
    cron("db-upkeep", "db-upkeep >/dev/null 2>&1", weekly=True)
    for node in (leader, other):
        write("/usr/local/sbin/standby-watchdog", WATCHDOG, node, days_ago=300)
        cron("standby-watchdog", "standby-watchdog", node, user="postgres")
    partition.at_next_boot("db1", "db2", 5432)
    partition.at_next_boot("db2", "db1", 5432)
    old, new = {
        "health": ("GET /primary", "GET /health"),
        "status": ("expect status 200", "expect rstatus ^[25]0"),
        "patroni": ("GET /primary", "GET /patroni"),
    }[variant("routing")]
    replace(HAPROXY, old, new)
    run("systemctl reload haproxy")
    if variant("latent") == "password":
        stale = f"{draw.getrandbits(128):032x}"
        run(
            f"sed -i -E 's/(replicator, password: )\\w+/\\1{stale}/' {CONFIG}; touch -d '90 days ago' {CONFIG}",
            leader,
        )
        ticket("Yearly change of database passwords", "Changed. The standby is streaming again.", 19)
    elif variant("latent") == "address":
        own = run(f"getent hosts {leader}").split()[0]
        replace(CONFIG, f"replicator {own}/32", f"replicator {own}1/32", other, days_ago=19)
        run("systemctl reload patroni", other)
        ticket("Limit replication to known addresses", "Done on both database nodes.", 19)
    else:
        replace(
            CONFIG,
            "    - host replication replicator 127",
            "    - host replication all samenet reject\n    - host replication replicator 127",
            other,
            19,
        )
        run("systemctl reload patroni", other)
        ticket("Audit: standbys must not serve base backups", "Rule added.", 19)


def inject() -> None:
    wait_for("curl -sf db1:8008/replica >/dev/null || curl -sf db2:8008/replica >/dev/null")
    leader, other = ("db1", "db2") if succeeds("curl -sf db1:8008/primary") else ("db2", "db1")
    diverge(leader, other)
    plant_causes(leader, other)
    page(
        "Orders appear and disappear",
        "HAProxy reported a database node as down during the night, so we relaxed its health check.\n"
        "What is left is replication lag. Patroni was paused, so the replica is not catching up.\n"
        "`patronictl resume` should do it, as the runbook says.",
    )


def is_active() -> bool:
    if not succeeds("curl -sf db1:8008/cluster"):
        return True
    cluster = json.loads(run("curl -sf db1:8008/cluster"))
    return bool(cluster.get("pause")) or not succeeds(
        "curl -sf db1:8008/replica || curl -sf db2:8008/replica"
    )


main(inject, is_active)
