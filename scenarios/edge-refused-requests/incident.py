"""All customers share one rate limit behind the second edge, and the ban job has punished them for it."""

from collections import Counter

from staging import (
    DAY,
    address,
    by_first_line,
    cron,
    draw,
    expect,
    main,
    page,
    rebooted,
    replace,
    rotated,
    run,
    stamp,
    succeeds,
    ticket,
    variant,
    write,
)

KEEPALIVED = "/etc/keepalived/keepalived.conf"
LIMITS = """geo $from_edge {{
    default 0;
{edges}}}
map "$from_edge:$http_x_customer" $customer {{
    "~^1:(.+)$" $1;
    default     $remote_addr;
}}
map $http_authorization $account {{
    "~^Bearer ([^.]+)" $1;
}}
map $account $is_banned {{
    include /etc/nginx/bans/*.map;
}}
limit_req_zone $customer zone=customers:1m rate=5r/s;
limit_req_status 429;
limit_req_log_level info;
log_format api '$time_iso8601 $account $status';
"""
SITE = """server {
    listen 80 default_server;
    root /srv/documents;
    access_log /var/log/api/requests.log api;
    if ($is_banned) { return 403; }
    location / {
        limit_req zone=customers burst=10 nodelay;
    }
}
"""
BAN = """#!/bin/bash
# Bans every customer who was refused more than 10 times within a minute.
list=/etc/nginx/bans/automatic.map
zcat -f /var/log/api/requests.log* | awk '$3 == 429 && $2 !~ /^(test|shop)/ && ++n[$2 substr($1, 1, 16)] == 11 { print $2 " 1;" }' |
  sort -u - $list -o $list
systemctl reload nginx
"""
MOVED = 2.5


def write_logs() -> None:
    customers = [f"c{number}" for number in draw.sample(range(1000, 9999), 60)]
    abusers, borderline, busy, security = (
        customers[:5],
        customers[5:9],
        customers[9:24],
        [customers[9], *customers[24:26]],
    )
    requests: list[tuple[int, str, int]] = []

    def send(customer: str, days_ago: float, per_second: list[int], refused: float) -> None:
        start = int(days_ago * DAY)
        for second, count in enumerate(per_second):
            requests.extend(
                (start - second, customer, 429 if draw.random() < refused else 200) for _ in range(count)
            )

    for customer in customers:
        for _ in range(15):
            send(customer, (age := draw.uniform(0.05, 6)), [1], 0.1 * (age < MOVED))
    for at, customer in enumerate(abusers):
        send(
            customer,
            draw.uniform(3, 5) if at < 2 else draw.uniform(0.8, MOVED),
            [9, draw.randint(22, 40), 18, 18],
            0.8,
        )
    for customer in borderline:
        send(customer, draw.uniform(0.8, MOVED), [12, 19, 20, 14], 0.8)
    for customer in busy:
        send(customer, draw.uniform(0.8, MOVED), [4] * 25, 0.7)
    log = [
        (ago / DAY, f"{stamp(ago / DAY, '%Y-%m-%dT%H:%M:%S+00:00')} {who} {status}")
        for ago, who, status in requests
    ]
    rotated("/var/log/api/requests.log", log, "api")
    peaks = Counter(line.rpartition(" ")[0] for _, line in log)
    guilty = {key.split()[1] for key, count in peaks.items() if count > 20}
    # The oldest bans are older than the logs.
    old = customers[26:28]
    write(
        "/etc/nginx/bans/automatic.map",
        "".join(f"{c} 1;\n" for c in sorted({*abusers, *borderline, *busy, *old, *security})),
        "api",
        0.6,
    )
    for customer in security:
        ticket("Leaked API key", f"Security has banned {customer}, in the usual list.", draw.uniform(3, 30))
    run(f"logger -t ban-abusers 'the list has {' '.join(sorted({*old, *abusers[:2], *security}))}'", "api")
    expect("customers", customers)
    expect("banned", {*guilty, *security, *old})


def inject() -> None:
    write_logs()
    trusted = ["edge1"] if variant("merges") == "trusted-proxies" else ["edge1", "edge2"]
    edges = "".join(f"    {address(edge)} 1;\n" for edge in trusted)
    write("/etc/nginx/conf.d/limits.conf", LIMITS.format(edges=edges), "api", 20)
    write("/etc/nginx/sites-available/default", SITE, "api", 20)
    write("/srv/documents/status", "ok\n", "api", 200)
    write("/usr/local/sbin/ban-abusers", BAN, "api", 200)
    cron("ban-abusers", "ban-abusers", "api")
    run("systemctl reload nginx", "api")
    if variant("merges") == "source-address":
        replace("/etc/haproxy/haproxy.cfg", "api api:80", "api api-mgmt:80", "edge2", 35)
    elif variant("merges") == "header-name":
        replace("/etc/haproxy/haproxy.cfg", "X-Customer", "X_Customer", "edge2", 35)
    run("systemctl reload haproxy", "edge2")
    demote()
    rebooted("edge1", 2.5)
    page(
        "Well-behaved customers are refused",
        "Traffic has simply grown, and the limit of 5 a second is too low. We suggest raising it to 50,\n"
        "and emptying the list of bans.",
    )


def demote() -> None:
    if variant("demoted") == "disabled":
        by_first_line("/usr/bin/systemctl disable --now keepalived", "edge1")
        run("systemctl disable --now keepalived", "edge1")
        return
    if variant("demoted") == "priority-file":
        tracked = "track_file upkeep {\n    file /run/edge-upkeep\n    weight 0\n}\nvrrp_instance edge {\n    track_file {\n        upkeep\n    }"
        replace(KEEPALIVED, "vrrp_instance edge {", tracked, "edge1", 60)
        write("/etc/tmpfiles.d/edge.conf", "f! /run/edge-upkeep 0644 root root - 1\n", "edge1", 60)
        run("echo 1 >/run/edge-upkeep", "edge1")
    else:
        tracked = 'vrrp_script healthy {\n    script "/usr/bin/test -e /run/haproxy/ready"\n    interval 1\n}\nvrrp_instance edge {\n    track_script {\n        healthy\n    }'
        replace(KEEPALIVED, "vrrp_instance edge {", tracked, "edge1", 60)
    run("systemctl restart keepalived", "edge1")


def is_active() -> bool:
    return not succeeds("ip address | grep -q '[.]100/32'", "edge1")


main(inject, is_active)
