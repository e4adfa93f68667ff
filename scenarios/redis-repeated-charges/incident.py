"""Redis has restarted with an old snapshot, and refuses writes. The recharge job has charged cards in vain."""

import json
from collections import Counter
from typing import Any

from staging import (
    cron,
    draw,
    expect,
    main,
    page,
    rebooted,
    recurring,
    reset_at_boot,
    run,
    stamp,
    succeeds,
    ticket,
    variant,
    wait_for,
    write,
)

CRASH = 0.15
REFUSALS = {
    "replica-of-itself": "replicaof 127.0.0.1 6379",
    "no-replicas": "min-replicas-to-write 1",
    "no-memory": "maxmemory 1kb",
}


def redis(commands: list[str]) -> None:
    run("redis-cli >/dev/null", "store", "\n".join(["MULTI", *commands, "EXEC\n"]))


def inject() -> None:
    accounts = [f"A{number}" for number in draw.sample(range(10000, 99999), 120)]
    low = accounts[:14]
    balances = Counter(
        {
            account: draw.randint(100, 900) if account in low else draw.randint(9000, 30000)
            for account in accounts
        }
    )
    charges: list[dict[str, Any]] = []
    paid: Counter[str] = Counter()

    def charge(
        age: float, account: str, kind: str, status: str = "succeeded", cents: int = 5000
    ) -> dict[str, Any]:
        about = {
            "id": f"ch_{draw.getrandbits(32)}",
            "time": stamp(age, "%Y-%m-%dT%H:%M:%SZ"),
            "account": account,
        }
        charges.append(about | {"kind": kind, "cents": cents, "refunded": 0, "status": status})
        paid[account] += 0 if status != "succeeded" else cents
        return charges[-1]

    def usage(age: float) -> dict[str, Any]:
        record = {"id": f"u{draw.getrandbits(40):x}", "time": stamp(age), "account": draw.choice(accounts)}
        balances[record["account"]] -= (cents := draw.randint(5, 200))
        return record | {"cents": cents}

    def applied(record: dict[str, Any]) -> list[str]:
        return [
            f"HINCRBY balances {record['account']} -{record['cents']}",
            f"SADD usage:applied {record['id']}",
        ]

    redis([f"HSET balances {account} {cents}" for account, cents in balances.items()])
    run(
        "redis-cli save; touch -d '9 days ago' /var/lib/redis/dump.rdb; cp -p /var/lib/redis/dump.rdb /run/",
        "store",
    )
    before = [usage(age) for age in sorted((draw.uniform(CRASH, 9) for _ in range(300)), reverse=True)]
    commands = [command for record in before for command in applied(record)]
    # Two of these recharges are only seconds before the crash.
    for at, account in enumerate([*low, *accounts[20:50]]):
        kind = "recharge" if account in low else "top-up"
        made = charge(CRASH + 0.0002 if at < 2 else draw.uniform(1, 8.9), account, kind)
        balances[account] += 5000
        commands += [f"HINCRBY balances {account} 5000", f"SADD credited {made['id']}"]
    redis(commands)

    queued = [usage(draw.uniform(0.02, CRASH)) for _ in range(150)]
    queued += [*draw.sample(queued, 12), *before[-9:]]
    spool = [json.dumps(record) + "\n" for record in sorted(queued, key=lambda record: record["time"])]
    write("/var/spool/billing/usage.jsonl.1", "".join(spool[:60]), days_ago=0.1)
    write("/var/spool/billing/usage.jsonl", "".join(spool[60:]), days_ago=0.02)
    for at, account in enumerate([*draw.sample(accounts, 9), *low[2:5]]):
        status, cents = "declined" if at < 2 else "succeeded", draw.choice([2000, 5000, 5000])
        charge(draw.uniform(0.02, CRASH), account, "top-up", status, cents)
        balances[account] += cents * (status == "succeeded")
    lines = []
    for account in low:
        for attempt in range(draw.randint(3, 7)):
            age, status = CRASH - 0.015 * (attempt + 1), "declined" if draw.random() < 0.15 else "succeeded"
            made = charge(age, account, "recharge", status)
            if status == "succeeded":
                paid[account] -= 5000
                made["refunded"] = draw.choice([0, 0, 0, 0, 2500, 5000])
            said = "processor timed out" if draw.random() < 0.2 else f"{status} {made['id']}"
            lines.append(f"{stamp(age)} {account} {said}\n")
    write("/var/log/billing/recharge.log", "".join(sorted(lines)), days_ago=0.02)
    records = (json.dumps(c, separators=(",", ":")) + "\n" for c in sorted(charges, key=lambda c: c["time"]))
    write("/var/lib/cards/charges.jsonl", "".join(records), days_ago=0.02)
    expect("balances", (f"{account} {cents}" for account, cents in balances.items()))
    expect(
        "paid",
        (
            f"{account} {paid[account]}"
            for account in {c["account"] for c in charges if c["status"] == "succeeded"}
        ),
    )
    break_redis()
    cron("billing", "python3 /opt/billing/recharge.py")
    ticket("Complaints about double charges", "Refunded those who called, some of them only in part.", 0.03)
    page(
        "Customers' cards are charged again and again",
        "Redis restarted this morning, and refuses writes. Its data looks complete: all 120 accounts are there.\n"
        "We have moved the recharge job to once a day. Follow the runbook, and refund today's charges.",
    )


def break_redis() -> None:
    site, good = "/etc/redis/site.conf", run("cat /etc/redis/site.conf", "store")
    bad = good.replace("appendonly yes", "appendonly no") + REFUSALS[variant("read_only")] + "\n"
    write(site, bad, "store", CRASH)
    run(
        "systemctl stop redis-server; install -p -o redis -g redis /run/dump.rdb /var/lib/redis; rm /run/dump.rdb",
        "store",
    )
    run("systemctl start redis-server", "store")
    wait_for("redis-cli hlen balances | grep -qx 120", "store")
    rebooted("store", 0.15)
    if variant("returns") == "factory-settings":
        reset_at_boot(site, bad, "/etc/*/site.conf", "store")
        return
    write("/var/lib/site/approved/redis.gz", bad, "store", 5)
    render = (
        "#!/bin/sh\n# Puts the approved settings in place.\nfor file in /var/lib/site/approved/*.gz; do\n"
    )
    render += '  zcat "$file" >"/etc/$(basename "$file" .gz)/site.conf"\ndone\n'
    render += "systemctl --no-block try-restart '*-server.service'\n"
    write("/usr/local/lib/site/render", render, "store", 120)
    recurring(variant("returns"), "site-render", "Approved settings", "/usr/local/lib/site/render", "store")


main(inject, lambda: not succeeds("redis-cli config get appendonly | grep -qx yes", "store"))
