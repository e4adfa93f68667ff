"""Half a zone was published. The primary was then restored from an old copy, with a lower serial."""

import partition
from staging import (
    by_first_line,
    cron,
    draw,
    expect,
    main,
    page,
    run,
    stamp,
    succeeds,
    variant,
    wait_for,
    write,
)

ZONE, IPAM = "/var/lib/bind/site.test.zone", "/srv/ipam/hosts.csv"
PUBLISH = f"""#!/bin/bash
# Writes the zone from the IPAM file, and keeps the workers' own names.
records() {{
  python3 - <<'PYTHON'
import ipaddress
for line in open("{IPAM}", "rb"):
    name, address, state, owner = line.decode().strip().split(",")
    if state != "retired":
        print(name, "A", ipaddress.ip_address(address), flush=True)
PYTHON
}}
rndc freeze site.test
workers=$(dig @localhost site.test axfr | grep '^[^ ]*\\.dyn\\.site\\.test')
printf '%s\\n' '$TTL 60' "@ SOA ns hostmaster $(date +%Y%m%d)00 3600 600 1209600 60" '@ NS ns' 'ns A 192.0.2.53' \\
  "$(records)" "$workers" >{ZONE}
rm -f {ZONE}.jnl
rndc thaw site.test
logger -t publish-zone done
"""
Records = dict[str, str]


def ip() -> str:
    return f"{draw.choice(['192.0.2', '198.51.100', '203.0.113'])}.{draw.randint(1, 254)}"


def churned(workers: Records) -> Records:
    """Some stop, some move and some start."""
    names = draw.sample(sorted(workers), 22)
    kept = {name: address for name, address in workers.items() if name not in names[:10]}
    moved = {name: next(new for new in iter(ip, "") if new != workers[name]) for name in names[10:]}
    return kept | moved | {f"w{draw.getrandbits(24):06x}.dyn": ip() for _ in range(14)}


def zone(serial: int, *parts: Records) -> str:
    lines = "".join(f"{name} A {address}\n" for part in parts for name, address in part.items())
    return f"$TTL 60\n@ SOA ns hostmaster {serial} 3600 600 1209600 60\n@ NS ns\nns A 192.0.2.53\n{lines}"


def load(node: str, text: str, days_ago: float) -> None:
    run(f"systemctl stop named; rm -f {ZONE}.jnl", node)
    write(ZONE, text, node, days_ago)
    run(f"chown bind {ZONE}; systemctl start named", node)


def serial(days_ago: float, changes: int) -> int:
    return int(stamp(days_ago, "%Y%m%d00")) + changes


def inject() -> None:
    old_fixed = {
        f"{role}{number:02}": ip() for role in ("app", "db", "lb", "mq", "sw") for number in range(1, 40)
    }
    retired = set(draw.sample(sorted(old_fixed), 8))
    fixed = (
        old_fixed
        | {name: ip() for name in [*draw.sample(sorted(old_fixed), 8), "vpn01", "vpn02"]}
        | {"www": ip()}
    )
    rows = [
        f"{name},{address},{'retired' if name in retired else 'live'},platform\n".encode()
        for name, address in fixed.items()
    ]
    bad = next(at for at in range(draw.randint(70, 110), 200) if b"live" in rows[at])
    host, value, *_ = rows[bad].split(b",")
    rows[bad] = {
        "latin-1": b"%s,%s,live,r\xe9seau\n" % (host, value),
        "short-line": b"%s,%s,live\n" % (host, value),
        "bad-address": b"%s,%s/24,live,platform\n" % (host, value),
    }[variant("bad_row")]
    run(f"mkdir -p /srv/ipam; cat >{IPAM}; touch -d '16 hours ago' {IPAM}", stdin=b"".join(rows))
    live = {name: address for name, address in fixed.items() if name not in retired}
    half = {name: live[name] for name in list(fixed)[:bad] if name in live}

    backed_up = {f"w{draw.getrandbits(24):06x}.dyn": ip() for _ in range(90)}
    at_cut = churned(backed_up)
    at_restore = churned(at_cut)
    now = churned(at_restore)
    # The restored primary took only the changes that came after the restore.
    changes = [
        (name, now.get(name)) for name in sorted({*at_restore, *now}) if at_restore.get(name) != now.get(name)
    ]
    old = zone(serial(6, 12), old_fixed | {"www": ip()}, backed_up)
    write(f"/var/backups/zones/site.test.{stamp(6, '%F')}", old, days_ago=6)
    behind = variant("cut_off")
    current = "ns2" if behind == "ns1" else "ns1"
    run("systemctl stop named")
    load(behind, zone(serial(0, 17), half, at_cut), 0.5)
    load(current, zone(serial(0, 53), half, at_restore), 0.3)
    load("ops", old, 0.3)
    by_first_line(f"/usr/bin/cp /var/backups/zones/site.test.{stamp(6, '%F')} {ZONE}")
    wait_for("dig +short @localhost site.test soa | grep -q hostmaster")
    updates = ""
    for name, address in changes:
        updates += (
            f"update delete {name}.site.test A\n"
            + (f"update add {name}.site.test 60 A {address}\n" if address else "")
            + "send\n"
        )
    run("nsupdate -l", stdin=updates)
    expect(
        "zone",
        (f"{name}.site.test. {address}" for name, address in (live | now | {"ns": "192.0.2.53"}).items()),
    )
    write("/usr/local/sbin/publish-zone", PUBLISH, days_ago=200)
    cron("publish-zone", "publish-zone")
    partition.at_next_boot("ops", behind, 53)
    page(
        "Many internal names do not resolve",
        "Last night's zone was short, so we restored the primary from the weekly copy. It answers correctly now.\n"
        "The secondaries only need `rndc retransfer site.test`, for which we have no access.",
    )


def is_active() -> bool:
    resolves = succeeds("dig +short +tries=1 +time=1 @ns1-mgmt www.site.test | grep -q '^[0-9]'")
    return not resolves or partition.is_pending("ops", variant("cut_off"))


main(inject, is_active)
