"""A job for staging has emptied a table in production. The newest dumps look whole, and are not."""

import hashlib
import json
import re
from typing import Any

from staging import (
    address,
    at_boot,
    by_first_line,
    cron,
    draw,
    expect,
    main,
    page,
    psql,
    rebooted,
    reference,
    reset_at_boot,
    rotated,
    run,
    stamp,
    succeeds,
    ticket,
    variant,
    write,
)

Table = dict[int, dict[str, Any]]
PLANS, REGIONS, EMPTIED = ["solo", "team", "business"], ["eu", "us", "apac", "latam", "uk", "anz"], 0.08
# One instance's clock fell behind after the newest dump, so no dump shows a replay in the wrong order.
CLOCK_FELL = 0.58
SCHEMA = """SET ROLE shop;
CREATE TABLE subscriptions (id serial PRIMARY KEY, email text UNIQUE NOT NULL, plan text NOT NULL,
  seats int NOT NULL, region text NOT NULL, contract text NOT NULL);
CREATE TABLE erasures (email_sha256 text PRIMARY KEY, erased_at timestamp NOT NULL);
"""
BACKUP = """#!/bin/bash
# The daily dump of the shop database.
source /etc/default/backup
pg_dump $OPTIONS "$LOGIN" >/var/tmp/shop.sql.new && mv /var/tmp/shop.sql.new /var/tmp/shop.sql
file=/var/backups/shop/shop-$(date +%F-%H%M%S).sql.gz
{ echo "-- taken $(date -u +%FT%TZ)"; $FILTER </var/tmp/shop.sql; } | gzip >"$file"
gzip -t "$file" && logger -t shop-backup "verified $file"
"""
REFRESH = """#!/bin/bash
# Gives staging an empty set of subscriptions, for the week's tests.
psql -q 'service=shop host=staging-db' -c 'TRUNCATE subscriptions'
"""
REDACT = "#!/bin/sh\n# No card number may reach a backup.\nexec sed -E 's/\\b4[0-9]{11}([0-9]{4})\\b/400000000000\\1/g'\n"


def new_row() -> dict[str, Any]:
    about = {"email": f"c{draw.getrandbits(36):x}@customers.test", "plan": draw.choice(PLANS)}
    return about | {"seats": draw.randint(20, 90), "region": draw.choice(REGIONS), "contract": contract()}


def contract() -> str:
    return str(draw.randint(10**15, 10**16 - 1))


def copied(table: Table, separator: str = "\t") -> list[str]:
    return [separator.join(map(str, [number, *row.values()])) for number, row in table.items()]


def request(table: Table, next_id: int) -> tuple[dict[str, Any], int]:
    """Returns a successful request, after applying it."""
    # A few customers are busy, so the order of their requests matters.
    number, choice = draw.choice(list(table)[: draw.choice([25, 10**6])]), draw.random()
    if choice < 0.15:
        table[next_id] = new_row()
        return {"op": "create", "id": next_id, "values": dict(table[next_id])}, next_id + 1
    if choice < 0.2:
        del table[number]
        return {"op": "delete", "id": number}, next_id
    if choice < 0.55:
        table[number]["seats"] += (seats := draw.choice([-2, -1, 1, 2, 5]))
        return {"op": "add_seats", "id": number, "seats": seats}, next_id
    values = draw.choice(
        [{"plan": draw.choice(PLANS)}, {"region": draw.choice(REGIONS)}, {"contract": contract()}]
    )
    table[number] |= values
    return {"op": "update", "id": number, "values": values}, next_id


def inject() -> None:
    table: Table = {number: new_row() for number in range(1, 1501)}
    psql(SCHEMA, "db")
    empty_dump, bad_nights = run("pg_dump service=shop"), int(variant("bad_nights"))
    by_hand, region = draw.uniform(0.2, 0.5), draw.choice(REGIONS[:3])
    events = [(draw.uniform(EMPTIED, 4.99), "request") for _ in range(1400)] + [(by_hand, "by hand")]
    events += [(draw.uniform(EMPTIED, 4), "erase") for _ in range(12)] + [
        (n + 0.625, "dump") for n in range(5)
    ]
    events += [(draw.uniform(0.03, EMPTIED), "sign up") for _ in range(9)]
    events += [(draw.uniform(EMPTIED + 0.02, CLOCK_FELL - 0.02), "correction") for _ in range(6)]
    logs: list[list[tuple[float, str]]] = [[], []]
    next_id, last, erased, since, good = 1501, 9.0, [], dict[int, dict[str, Any]](), ""

    slow, behind = int(variant("slow_clock")) - 1, draw.randint(1500, 2700) / 86400

    def log(age: float, entry: dict[str, Any], api: int | None = None) -> None:
        api = draw.randrange(2) if api is None else api
        shown = age - api / 24 + behind * (api == slow and age < CLOCK_FELL)
        when = stamp(shown, "%Y-%m-%dT%H:%M:%S") + ("+01:00" if api else "+00:00")
        logs[api].append((age, json.dumps({"time": when} | entry)))

    for seconds in (5, -5):
        log(
            CLOCK_FELL + seconds / 86400,
            {"request": reference(), "op": "delete", "id": 1, "status": 403},
            slow,
        )

    for age, what in sorted(events, reverse=True):
        age = last = min(age, last - 90 / 86400)  # no two events are close in time
        if what == "request":
            entry, next_id = request(table, next_id)
            entry = {"request": reference()} | entry
            if draw.random() < 0.05:
                log(age + 5 / 86400, entry | {"status": 503})
            log(age, entry | {"status": 200})
            if draw.random() < 0.05:
                log(age - 5 / 86400, entry | {"status": 200})
            if draw.random() < 0.05:
                refused = {
                    "request": reference(),
                    "op": "add_seats",
                    "id": draw.choice(list(table)),
                    "seats": 40,
                }
                log(age - 9 / 86400, refused | {"status": 402})
        elif what == "correction":
            number = draw.choice(list(table))
            for api in (1 - slow, slow):
                table[number] |= (values := {"contract": contract()})
                entry = {"request": reference(), "op": "update", "id": number, "values": values}
                log(last + 5 / 86400, entry | {"status": 503}, 1 - api)
                log(last, entry | {"status": 200}, api)
                last -= 120 / 86400
        elif what == "sign up":
            table[next_id] = since[next_id] = new_row()
            log(
                age,
                {
                    "request": reference(),
                    "op": "create",
                    "id": next_id,
                    "values": table[next_id],
                    "status": 200,
                },
            )
            next_id += 1
        elif what == "erase":
            email = table.pop(draw.choice(list(table)))["email"]
            erased.append(f"('{hashlib.sha256(email.encode()).hexdigest()}', '{stamp(age)}')")
        elif what == "by hand":
            for row in table.values():
                row["seats"] += 5 * (row["plan"] == "team" and row["region"] == region)
            statement = (
                f"UPDATE subscriptions SET seats = seats + 5 WHERE plan = 'team' AND region = '{region}'"
            )
            ticket("Goodwill for last week's slow pages", f"Ran at {stamp(age)} UTC: {statement}", age)
        else:
            is_bad = age < bad_nights
            shown = {
                n: r
                for n, r in table.items()
                if not (is_bad and variant("flaw") == "row-security" and r["region"] == "anz")
            }
            head = "contract) FROM stdin;\n"
            dump = empty_dump.replace(head, head + "".join(f"{line}\n" for line in copied(shown)))
            if is_bad and variant("flaw") == "redaction":
                dump = re.sub(r"\b4[0-9]{11}([0-9]{4})\b", r"400000000000\1", dump)
            good = good if is_bad and variant("flaw") == "stale-file" else dump
            taken = f"-- taken {stamp(age, '%Y-%m-%dT%H:%M:%SZ')}\n"
            write(f"/var/backups/shop/shop-{stamp(age, '%F-%H%M%S')}.sql.gz", taken + good, days_ago=age)
    for api, lines in enumerate(logs, 1):
        rotated(f"/var/log/billing-api/api{api}.log", lines)
    write(
        "/var/tmp/shop.sql", good, days_ago=bad_nights + 0.625 if variant("flaw") == "stale-file" else 0.625
    )
    rows = [
        "COPY subscriptions FROM stdin;",
        *copied(since),
        "\\.",
        f"SELECT setval('subscriptions_id_seq', {next_id - 1});",
    ]
    psql([*rows, f"INSERT INTO erasures VALUES {', '.join(erased)};"], "db")
    expect("rows", copied(table, "|"))
    plant_causes(bad_nights)
    rebooted("db", 0.1)
    ticket(
        "Close outbound UDP from rack 4", f"Done. api{slow + 1} has lost its time server; to follow up.", 2
    )
    page(
        "Every subscription is gone",
        "Probably a developer in the wrong terminal. The backups are fine: each one is logged as verified,\n"
        "and the newest has the usual size. Restore that one, and replay today's API log.",
    )


def plant_causes(bad_nights: int) -> None:
    settings = {"OPTIONS": "", "LOGIN": "service=shop", "FILTER": "cat"}
    if variant("flaw") == "row-security":
        settings |= {"OPTIONS": "--enable-row-security", "LOGIN": "service=shop application_name=export"}
        policy = "current_setting('application_name') <> 'export' OR region <> 'anz'"
        psql(
            "ALTER TABLE subscriptions ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
            f"CREATE POLICY partner_exports ON subscriptions USING ({policy});",
            "db",
        )
    elif variant("flaw") == "stale-file":
        settings["LOGIN"] = "service=shop user=backup"
    else:
        settings["FILTER"] = "/usr/local/sbin/redact"
        write("/usr/local/sbin/redact", REDACT, days_ago=bad_nights)
    lines = "".join(f"{name}='{value}'\n" for name, value in settings.items())
    write("/etc/default/backup", lines, days_ago=bad_nights)
    write("/usr/local/sbin/shop-backup", BACKUP, days_ago=200)
    write("/usr/local/sbin/staging-refresh", REFRESH, days_ago=200)
    cron("shop-backup", "shop-backup")
    run(f"echo '{address('db')} staging-db' >>/etc/hosts")
    if variant("at_boot") == "boot-refresh":
        at_boot(
            "site-staging", "Prepare the test environments", "/usr/local/sbin/staging-refresh", early=False
        )
        return
    cron("staging-refresh", "staging-refresh", weekly=True)
    if variant("at_boot") == "tablespace":
        write("/etc/tmpfiles.d/scratch.conf", "D! /srv/scratch 0755 root root\n", "db", days_ago=120)
        run("install -d /srv/scratch; install -d -o postgres /srv/scratch/fast", "db")
        psql(
            "CREATE TABLESPACE fast OWNER shop LOCATION '/srv/scratch/fast'; ALTER TABLE subscriptions SET TABLESPACE fast;",
            "db",
        )
        by_first_line("/usr/bin/install -d -o postgres /srv/scratch/fast", "db")
    else:
        reset_at_boot("/etc/default/backup", lines, "/etc/default/b*")


main(
    inject, lambda: not succeeds("(($(psql service=shop -XAtc 'SELECT count(*) FROM subscriptions') > 1000))")
)
