"""Prints the SQL that gives each parcel its weight in grams."""

import re
import subprocess
import sys
from datetime import UTC, datetime


def lines(command: str) -> list[str]:
    return subprocess.check_output(command, shell=True, text=True).splitlines()


def moment(line: str) -> datetime:
    return datetime.strptime(line.split()[0], "%Y-%m-%dT%H:%M:%S%z")


def weights(command: str) -> dict[int, int]:
    return {int(m[1]): int(m[2]) for line in lines(command) if (m := re.fullmatch(r"(\d+)\t(\d+)", line))}


dumped = weights("zcat /var/backups/parcels/*.gz")
stored = weights("psql service=shop -c 'COPY parcels TO stdout'")
starts = {app: lines(f"ssh -n {app} cat /var/log/parcels/service.log") for app in ("app1", "app2", "app3")}
last_write = {}
for line in lines("cd /var/log/parcels; zcat -f haproxy.log.1.gz haproxy.log"):
    if found := re.match(r"\[(\S+)\] \S+ parcels/(\w+) 201 \"PUT /parcels/(\d+)", line):
        when = datetime.strptime(found[1], "%d/%b/%Y:%H:%M:%S").replace(tzinfo=UTC)
        release = [start.split()[2] for start in starts[found[2]] if moment(start) <= when][-1]
        last_write[int(found[3])] = when, release
committed = []
for line in lines("cat /var/log/parcels/migrate.log"):
    low, high = map(int, line.split()[2].split(".."))
    untouched = next(number for number in range(low, high + 1) if number not in last_write)
    if stored[untouched] != dumped[untouched]:
        committed.append((moment(line), range(low, high + 1)))
for number, weight in stored.items():
    if number in last_write:
        when, release = last_write[number]
        conversions = sum(at > when and number in batch for at, batch in committed)
        grams = weight // 28**conversions * (28 if release == "1" else 1)
    else:
        grams = dumped[number] * 28
    sys.stdout.write(f"UPDATE parcels SET weight = {grams} WHERE id = {number};\n")
