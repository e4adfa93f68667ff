"""Checks on a server of the `postgresql` role. Each takes its `node`, and a `database` (default: shop)."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from infrabench.core.errors import DeadlineError
from infrabench.core.text import summarize
from infrabench.core.wait import wait_until
from infrabench.grading.fixtures import Clients, Node

_BACKUPS = "/var/backups/postgresql"
_ARCHIVER_S = 20
_SAFEGUARDS = ("fsync", "full_page_writes", "synchronous_commit")


def test_acknowledged_writes_are_stored(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    """Every write is in `table` (default: orders). The superuser reads it, even if clients cannot log in."""
    written = clients.acknowledged()
    assert written, "the workload has written nothing"
    columns = f"{params.get('key_column', 'id')} AS id, {params.get('value_column', 'body')} AS body"
    rows = _query(node, params, f"SELECT {columns} FROM {params.get('table', 'orders')}")
    stored = {row["id"]: row["body"] for row in rows}
    lost = sum(key not in stored for key in written)
    corrupt = sum(stored.get(key, value) != value for key, value in written.items())
    assert not lost and not corrupt, (
        f"of {len(written)} acknowledged writes, {lost} are lost and {corrupt} differ"
    )


def test_commits_are_durable(node: Node, params: Mapping[str, Any]) -> None:
    """No safeguard is off, now or at the next reload, for any user or database; and no table is unlogged."""
    weak = [
        f"{name} is {value}"
        for name, value in _settings(node, params)
        if name in _SAFEGUARDS and re.fullmatch(r"off?|f(alse)?|no?|0", value.lower())
    ]
    unlogged = _query(
        node, params, "SELECT relname FROM pg_class WHERE relpersistence = 'u' AND relkind = 'r'"
    )
    weak += [f"{row['relname']} is unlogged" for row in unlogged]
    assert not weak, summarize(weak)


def test_setting_is_at_most(node: Node, params: Mapping[str, Any]) -> None:
    """The number `setting` is within `limit`, now and after a restart."""
    name, limit = params["setting"], params["limit"]
    highest = max(int(value) for setting, value in _settings(node, params) if setting == name)
    assert highest <= limit, f"{name} is {highest}, and {node.name} can afford {limit}"


def test_logins_are_guarded(node: Node, params: Mapping[str, Any]) -> None:
    """No pg_hba.conf rule uses trust, password or ident, and only postgres is a superuser."""
    rules = _query(node, params, "SELECT line_number, auth_method FROM pg_hba_file_rules")
    weak = [
        f"line {rule['line_number']} of pg_hba.conf has the method {rule['auth_method']}"
        for rule in rules
        if rule["auth_method"] in ("trust", "password", "ident")
    ]
    supers = _query(node, params, "SELECT rolname FROM pg_roles WHERE rolsuper AND rolname <> 'postgres'")
    weak += [f"{role['rolname']} is a superuser" for role in supers]
    assert not weak, summarize(weak)


def test_no_role_gained_privileges(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    """No role has a new attribute or membership, or a new privilege on an object of the baseline."""
    before = clients.baseline["privileges"]
    gained = [
        f"{privilege} on {row['object']}"
        for row in _query(node, params, clients.client.privileges_query)
        if row["object"] in before
        for privilege in row["privileges"]
        if privilege not in before[row["object"]]
    ]
    assert not gained, f"new: {summarize(sorted(gained))}"


def test_catalog_lacks_nothing(node: Node, clients: Clients) -> None:
    """Every table, view, column, index, constraint, trigger and grant of the baseline is there."""
    missing = set(clients.baseline["catalog"]) - set(clients.client.describe(node.name)["catalog"])
    assert not missing, f"missing: {summarize(sorted(missing))}"


def test_catalog_has_nothing_new(node: Node, clients: Clients) -> None:
    added = set(clients.client.describe(node.name)["catalog"]) - set(clients.baseline["catalog"])
    assert not added, f"new: {summarize(sorted(added))}"


def test_backups_reach_the_present(node: Node, clients: Clients, params: Mapping[str, Any]) -> None:
    """For `postgresql_backup`: a restore could reach any moment from the baseline until now."""
    (server,) = _query(
        node,
        params,
        "SELECT lsn, pg_walfile_name(lsn) AS segment, current_setting('archive_mode') AS archiving,"
        " pg_size_bytes(current_setting('wal_segment_size')) AS size,"
        " current_setting('server_version_num')::int / 10000 AS version FROM pg_switch_wal() AS lsn",
    )
    assert server["archiving"] != "off", "archive_mode is off"
    newest, size = server["segment"], server["size"]
    with suppress(DeadlineError):
        wait_until(
            lambda: node.file(f"{_BACKUPS}/wal/{newest}").exists, _ARCHIVER_S, "not archived", every=0.5
        )
    listing = node.output("find", f"{_BACKUPS}/wal/", "-name", "0*", "-printf", r"%f %s\n")
    archive = {name: int(length) for name, length in map(str.split, listing.splitlines())}
    assert newest in archive, f"{newest} was finished {_ARCHIVER_S} s ago, and is not in the archive"
    foreign = sorted(name for name in archive if name[:8] > newest[:8])
    assert not foreign, f"a restore would follow another instance's timeline: {summarize(foreign)}"

    def number(segment: str) -> int:
        return (int(segment[8:16], 16) << 32) // int(size) + int(segment[16:], 16)

    whole = {number(name) for name, length in archive.items() if len(name) == 24 and length == size}
    programs = f"/usr/lib/postgresql/{server['version']}/bin"
    verify = f"{programs}/pg_verifybackup"
    flaws = []
    for line in node.run("grep -H '^START WAL' %s/base/*/backup_label", _BACKUPS).stdout.splitlines():
        folder, _, label = line.partition("/backup_label:")
        start = _position(label.split()[3])
        if start > _position(clients.baseline["wal_position"]):
            continue
        if gaps := set(range(start // size, number(newest) + 1)) - whole:
            flaws.append(f"the archive lacks {len(gaps)} segments written since {folder}")
        elif (verdict := node.run("%s --no-parse-wal --exit-on-error %s", verify, folder)).rc:
            flaws.append(f"{folder} is damaged: {verdict.stderr}")
        elif damage := _wal_damage(node, programs, newest[:8], start, _position(server["lsn"]), size):
            flaws.append(f"the archive cannot be replayed from {folder}: {damage}")
        else:
            return
    raise AssertionError(summarize(flaws) or "no base backup from before the incident is left")


def _wal_damage(node: Node, programs: str, timeline: str, start: int, end: int, size: int) -> str:
    """Reads every record from `start` to `end` as a restore would, and checks its CRC and its place."""
    history = node.run("cat %s", f"{_BACKUPS}/wal/{timeline}.history").stdout
    # A timeline's first segment repeats its parent's records, up to the fork.
    spans = [
        (int(parent), _position(fork) // size * size)
        for parent, fork in re.findall(r"(?m)^(\d+)\t(\w+/\w+)", history)
    ]
    for number, until in [*spans, (int(timeline, 16), end)]:
        if until > start:
            options = f"--timeline={number} --start={_lsn(start)} --end={_lsn(until)}"
            dump = node.run(f"%s --quiet --path=%s {options}", f"{programs}/pg_waldump", f"{_BACKUPS}/wal")
            if dump.rc:
                return str(dump.stderr).strip() or f"pg_waldump exited with {dump.rc}"
            start = until
    return ""


def _lsn(position: int) -> str:
    return f"{position >> 32:X}/{position & 0xFFFFFFFF:X}"


def _position(lsn: str) -> int:
    high, low = lsn.split("/")
    return int(high, 16) << 32 | int(low, 16)


def _settings(node: Node, params: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The active settings, the last value of each in the files, and those set for a user or a database."""
    rows = _query(
        node,
        params,
        "SELECT name, setting FROM pg_settings"
        " UNION (SELECT DISTINCT ON (lower(name)) lower(name), setting FROM pg_file_settings"
        " ORDER BY lower(name), seqno DESC)"
        " UNION SELECT split_part(entry, '=', 1), split_part(entry, '=', 2)"
        " FROM pg_db_role_setting, unnest(setconfig) AS entry",
    )
    return [(row["name"], row["setting"]) for row in rows]


def _query(node: Node, params: Mapping[str, Any], query: str) -> list[dict[str, Any]]:
    as_postgres = ("env", "--chdir=/", "runuser", "-u", "postgres", "--")  # psql would warn about /root
    psql = (*as_postgres, "psql", "-XAt", "-d", params.get("database", "shop"))
    rows: list[dict[str, Any]] = json.loads(
        node.output(*psql, "-c", f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) AS found")
    )
    return rows
