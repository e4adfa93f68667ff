"""Two releases have written to one column, in different units, during a migration that then stopped."""

from staging import (
    DAY,
    at_boot,
    draw,
    expect,
    main,
    page,
    psql,
    rebooted,
    run,
    stamp,
    succeeds,
    variant,
    write,
)

APPS = ["app1", "app2", "app3"]
OLD, BATCH, MINUTES = 3000, 200, 240


def ago(minute: float) -> float:
    """The upgrade began at minute 0, and the last depot closed at minute MINUTES."""
    return (MINUTES + 20 - minute) * 60 / DAY


def iso(minute: float, hours_east: int = 0) -> str:
    return stamp(ago(minute) - hours_east / 24, "%Y-%m-%dT%H:%M:%S") + f"+0{hours_east}00"


def batches() -> tuple[list[tuple[int, int, bool]], int]:
    """Each attempt's minute, its first id less one, and whether it committed. Also the checkpoint."""
    done = [(60 + 12 * at, BATCH * at, True) for at in range(draw.randint(7, 10))]
    minute, start, _ = done[-1]
    if variant("migration") == "checkpoint-behind":
        return done, start
    if variant("migration") == "checkpoint-ahead":
        lost = draw.randint(2, 5)
        done[lost] = (*done[lost][:2], False)
        return done, start + BATCH
    return [*done, (minute + 12, start - BATCH, True), (minute + 24, start, True)], start + BATCH


def inject() -> None:
    first, late, reverted = draw.sample(APPS, 3)
    # When each instance started, and with which release.
    starts = {
        first: [(-9000, 1), (10, 2)],
        late: [(-9000, 1), (draw.randint(70, 110), 2)],
        reverted: [(-9000, 1), (30, 2), (draw.randint(120, 170), 1)],
    }
    stored = {number: draw.randint(1, 900) for number in range(1, OLD + 1)}
    grams = {number: ounces * 28 for number, ounces in stored.items()}
    rows = "".join(f"{number}\t{ounces}\n" for number, ounces in stored.items())
    dump = f"CREATE TABLE parcels (id int PRIMARY KEY, weight int NOT NULL);\nCOPY parcels FROM stdin;\n{rows}\\.\n"
    psql(["SET ROLE shop;", dump], "ops")
    dumped = run("runuser -u postgres -- pg_dump -t parcels shop")
    write(f"/var/backups/parcels/parcels-{stamp(ago(0), '%F-%H%M')}.sql.gz", dumped, days_ago=ago(0))

    attempts, checkpoint = batches()
    # No request is in the same minute as a batch or a restart, so the order of events is certain.
    busy = {minute for minute, *_ in attempts} | {
        minute for of_app in starts.values() for minute, _ in of_app
    }
    minutes = [m for m in range(1, MINUTES) if m not in busy and m + 1 not in busy]
    requests = [draw.choice(minutes) + draw.random() for _ in range(900)]
    events: list[tuple[float, int | None]] = [(minute, None) for minute in requests]
    events += [(minute, start) for minute, start, committed in attempts if committed]
    access, newest, touched = [], OLD, dict[int, float]()
    for minute, start in sorted(events, key=lambda event: event[0]):
        if start is not None:
            stored |= {number: stored[number] * 28 for number in range(start + 1, start + BATCH + 1)}
            continue
        app, status = draw.choice(APPS), 503 if draw.random() < 0.04 else 201
        number = draw.randint(1, newest) if draw.random() < 0.45 else newest + 1
        if minute - touched.get(number, -9) < 0.1:
            continue
        if status == 201:
            release = max((began, release) for began, release in starts[app] if began <= minute)[1]
            grams[number] = draw.randint(1, 900) * 28 if release == 1 else draw.randint(20, 25000)
            stored[number] = grams[number] // 28 if release == 1 else grams[number]
            newest, touched[number] = max(newest, number), minute
        when = stamp(ago(minute), "%d/%b/%Y:%H:%M:%S")
        access.append(f'[{when}] parcels parcels/{app} {status} "PUT /parcels/{number} HTTP/1.1"\n')
    rows = "".join(f"{number}\t{weight}\n" for number, weight in stored.items())
    psql(["TRUNCATE parcels;", f"COPY parcels FROM stdin;\n{rows}\\.\n"], "ops")
    expect("weights", (f"{number}|{weight}" for number, weight in grams.items()))

    logs = "/var/log/parcels"
    write(f"{logs}/haproxy.log.1.gz", "".join(access[:300]), days_ago=ago(80))
    write(f"{logs}/haproxy.log", "".join(access[300:]), days_ago=ago(MINUTES))
    deploys = zip((10, 20, 30), (first, late, reverted), strict=True)
    write(
        f"{logs}/deploy.log",
        "".join(f"{iso(m)} {app} is at release 2\n" for m, app in deploys),
        days_ago=ago(30),
    )
    lines = [f"{iso(minute)} batch {start + 1}..{start + BATCH}\n" for minute, start, _ in attempts]
    write(f"{logs}/migrate.log", "".join(lines), days_ago=ago(attempts[-1][0]))
    write("/var/lib/parcels/checkpoint", f"{checkpoint}\n", days_ago=ago(attempts[-1][0]))
    write("/var/lib/parcels/last-old-id", f"{OLD}\n", days_ago=ago(0))
    for app in APPS:
        run(f"ln -sfn releases/{starts[app][-1][1]} /opt/parcels/current; systemctl restart parcels", app)
        run(f"curl -s --retry 20 --retry-delay 1 --retry-connrefused {app}:8080/version")
        lines = [f"{iso(minute, int(app == late))} release {n} is listening\n" for minute, n in starts[app]]
        # As a new file, which is not cut short with the other lines that this script causes.
        write(f"{logs}/service.new", "".join(lines), app, ago(starts[app][-1][0]))
        run(f"mv {logs}/service.new {logs}/service.log", app)
    revert_at_boot(reverted)
    rebooted("ops", 0.1)
    page(
        "Postage is wrong since the parcels upgrade",
        "The deploy log shows all three instances at release 2. Only the migration is unfinished.\n"
        "The runbook says that it is safe to run again, but we have no access.",
    )


def revert_at_boot(app: str) -> None:
    if variant("reverts") == "tmpfiles":
        write("/etc/tmpfiles.d/releases.conf", "L+ /opt/parcels/current - - - - releases/1\n", app, 90)
    elif variant("reverts") == "boot-unit":
        run(
            "mkdir -p /var/lib/site; tar -cf /var/lib/site/golden.tar -C / opt; touch -d '90 days ago' /var/lib/site/*",
            app,
        )
        at_boot(
            "site-restore", "Restore the approved software", "/bin/tar -xf /var/lib/site/golden.tar -C /", app
        )
    else:
        generator = "#!/bin/sh\n# Site-wide defaults for services.\nexec xargs systemctl set-environment </etc/site/environment\n"
        write("/etc/site/environment", "SITE=east\nRELEASE_FOLDER=releases/1\n", app, 90)
        write("/usr/local/sbin/site-environment", generator, app, 90)
        at_boot("site-restore", "Site-wide defaults", "/usr/local/sbin/site-environment", app)


def is_active() -> bool:
    return not all(succeeds(f"[[ $(curl -s -m 3 {app}:8080/version) == 2 ]]") for app in APPS)


main(inject, is_active)
