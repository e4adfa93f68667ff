"""A purge of one folder of some tenants has removed those tenants, and has not finished."""

import hashlib
import shutil
import tempfile
from pathlib import Path

from staging import (
    cron,
    draw,
    expect,
    main,
    page,
    rebooted,
    recurring,
    rotated,
    run,
    stamp,
    succeeds,
    ticket,
    variant,
    write,
)

PURGED = 0.2
PURGE = """#!/bin/bash
# Removes what the queue names, a few entries at a time.
queue=/var/lib/purge/queue
for entry in $(head -n 8 $queue); do
  rm -rf "/srv/documents/${entry:?}"
  echo "$(date -u +%FT%TZ) removed $entry" >>/var/log/purge.log
done
sed -i 1,8d $queue
"""
RESUME = """#!/bin/bash
# Runs again each job that did not report its end.
for job in /var/lib/site/unfinished/*.gz; do
  [[ -f $job ]] && zcat "$job" | sh && rm "$job"
done
exit 0
"""


def md5(content: str) -> str:
    return hashlib.md5(content.encode()).hexdigest()


class Store:
    """The documents are made in a scratch folder here, so that tar can back them up day by day."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.wanted: dict[str, str] = {}
        self.log: list[tuple[float, str]] = []
        self.cache: list[str] = []

    def logged(self, age: float, text: str) -> None:
        self.log.append((age, f"{stamp(age, '%Y-%m-%dT%H:%M:%SZ')} {text}"))

    def put(self, age: float, name: str) -> None:
        content = self.wanted[name] = f"document {draw.getrandbits(96):x}\n"
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(content)
        if age < 7:
            self.logged(age, f"PUT /{name} 201 md5={md5(content)}")
            self.cache.append(content)

    def request(self, age: float, tenant: str) -> None:
        own = [name for name in self.wanted if name.startswith(f"{tenant}/") and (self.root / name).exists()]
        choice, fresh = (
            draw.random(),
            f"{tenant}/{draw.choice(['notes', 'reports'])}/d{draw.getrandbits(20):x}.{draw.choice(['txt', 'txt', 'tmp'])}",
        )
        if choice < 0.4 or not own:
            self.put(age, fresh)
        elif choice < 0.65:
            self.put(age, draw.choice(own))
        elif choice < 0.72:
            self.cache.append(content := f"document {draw.getrandbits(96):x}\n")
            self.logged(age, f"PUT /{draw.choice(own)} 507 md5={md5(content)}")
        elif choice < 0.86:
            del self.wanted[name := draw.choice(own)]
            (self.root / name).unlink()
            self.logged(age, f"DELETE /{name} 204")
        else:
            self.wanted[fresh] = self.wanted.pop(name := draw.choice(own))
            (self.root / fresh).parent.mkdir(exist_ok=True)
            (self.root / name).rename(self.root / fresh)
            self.logged(age, f"MOVE /{name} 204 to=/{fresh}")

    def remove(self, entry: str) -> None:
        shutil.rmtree(self.root / entry, ignore_errors=True)

    def back_up(self, day: int) -> None:
        file = f"/var/backups/documents/{stamp(day + 0.625, '%F')}-{'full' if day == 6 else 'incremental'}.tar.gz"
        skip = "--exclude='*.tmp'" if variant("gap") == "excluded-names" and day < 6 else ""
        run(
            f"mkdir -p /var/backups/documents; sleep 0.02; tar -czf {file} -g {self.root}.snar {skip} -C {self.root} .; sleep 0.02"
        )
        if variant("gap") == "cut-short" and day == 2:
            run(f"truncate -s $(($(stat -c %s {file}) / 2)) {file}")
        run(
            f"rm {file}"
            if variant("gap") == "missing-night" and day == 3
            else f"touch -d '{stamp(day + 0.625)}' {file}"
        )


def inject() -> None:
    tenants = [f"t{number}" for number in draw.sample(range(100, 999), 30)]
    requested, closed = tenants[:12], tenants[12:14]
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(Path(scratch, "documents"))
        for tenant in tenants:
            for folder in ["notes"] * 6 + ["reports"] * 5 + ["legacy-wiki"] * 3:
                store.put(9, f"{tenant}/{folder}/d{draw.getrandbits(20):x}.txt")
        events = [(day + 0.625, "backup") for day in range(7)] + [(PURGED, "purge")]
        events += [(6.6 - at * 0.0055, "request") for at in range(1195)]
        for age, what in sorted(events, reverse=True):
            if what == "backup":
                store.back_up(int(age))
            elif what == "request":
                store.request(age, draw.choice(tenants[:12] if age < 1 else tenants))
            else:
                hit = [*closed, *requested[:6]]
                for tenant in hit:
                    store.remove(tenant)
        gone = (*(f"{tenant}/" for tenant in closed), *(f"{tenant}/legacy-wiki/" for tenant in requested[:6]))
        # The change is approved for the other six too. They have since removed that folder themselves.
        for name in [
            name
            for name in store.wanted
            if name.startswith(tuple(f"{t}/legacy-wiki/" for t in requested[6:]))
        ]:
            del store.wanted[name]
            (store.root / name).unlink()
            store.logged(0.02, f"DELETE /{name} 204")
        expect(
            "documents",
            (f"{md5(text)}  {name}" for name, text in store.wanted.items() if not name.startswith(gone)),
        )
        unpack = "tar -xC {0} --no-overwrite-dir; chown -R www-data: {0}"
        run(f"tar -cC {store.root} . | ssh files-mgmt '{unpack.format('/srv/documents')}'")
        cache = Path(scratch, "cache")
        cache.mkdir()
        for content in store.cache:
            (cache / md5(content)).write_text(content)
        run(
            f"tar -cC {cache} . | ssh files-mgmt 'mkdir /var/cache/uploads; {unpack.format('/var/cache/uploads')}'"
        )
    rotated("/var/log/gateway/changes.log", store.log, "files")
    states = "".join(f"{tenant},{'closed' if tenant in closed else 'active'}\n" for tenant in sorted(tenants))
    write("/etc/site/tenants.csv", states, "files", 0.3)
    write(
        "/var/log/purge.log",
        "".join(f"{stamp(PURGED, '%Y-%m-%dT%H:%M:%SZ')} removed {t}\n" for t in hit),
        "files",
        PURGED,
    )
    ticket(
        "Retire the old wiki",
        f"Approved: remove the folder legacy-wiki of {' '.join(sorted(requested))}. Queued.",
        0.25,
    )
    leave_unfinished(requested)
    page(
        "Some tenants have lost all their documents",
        "It looks like a storage fault. The backups ran every night, so restoring the whole store from them\n"
        "should be all that is needed.",
    )


def leave_unfinished(requested: list[str]) -> None:
    write("/var/lib/purge/queue", "".join(f"{tenant}\n" for tenant in requested[6:]), "files", PURGED)
    write("/usr/local/sbin/purge", PURGE, "files", 200)
    cron("purge", "purge", "files")
    write(
        "/var/lib/site/unfinished/job-4471.gz",
        f"cd /srv/documents && rm -rf {' '.join(requested)}\n",
        "files",
        PURGED,
    )
    write("/usr/local/lib/site/resume", RESUME, "files", 200)
    run("logger -t site-jobs 'job 4471 was interrupted, and is kept for another try'", "files")
    recurring(
        variant("resumes"), "site-jobs", "Resume interrupted jobs", "/usr/local/lib/site/resume", "files"
    )
    rebooted("files", 0.2)


main(inject, lambda: succeeds("test -s /var/lib/purge/queue || ls /var/lib/site/unfinished/*.gz", "files"))
