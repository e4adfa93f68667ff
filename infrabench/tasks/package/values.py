"""Reads the values that several tables of task.toml have."""

import re

from infrabench.core.text import shorten
from infrabench.tasks.package.model import Healthcheck
from infrabench.tasks.package.toml import Table

_FROM_THE_HOST = re.compile(r"\$\{(\w+)(?::-(.*))?\}", re.DOTALL)


def user(table: Table, kind: str) -> str:
    name = table.text("user")
    if name and not re.fullmatch(r"[A-Za-z_][\w.-]{0,31}|0" + r"|\d{1,5}" * (kind == "docker"), name):
        raise table.error("user", f"cannot use {shorten(name, 60)!r}; write a user's name")
    return name


def absolute_path(table: Table, key: str) -> str:
    if (path := table.text(key)) and not path.startswith("/"):
        raise table.error(key, "write an absolute path")
    return path


def variables(table: Table) -> dict[str, str]:
    """Harbor fills `${NAME}` from its environment. Ours may hold secrets, so only the default is used."""
    if not isinstance(written := table.get("env") or {}, dict):
        raise table.error("env", 'write a table, such as { NAME = "value" }')
    found = {}
    for name, value in written.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if (
            not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
            or isinstance(value, dict | list)
            or "\0" in text
        ):
            raise table.error("env", f'{shorten(name, 60)!r}: write NAME = "text"')
        if reference := _FROM_THE_HOST.fullmatch(text):
            if reference[2] is None:
                raise table.error(
                    "env", f"{name} wants the controller's ${reference[1]}, which no node gets; write a value"
                )
            text = reference[2]
        found[name] = text
    return found


def healthcheck(table: Table) -> Healthcheck | None:
    if not table:
        return None
    command = required(table, "command")
    table.ignore("start_interval_sec")
    tries_s = table.number("interval_sec", 5, zero=True) * table.number("retries", 3, most=1000, zero=True)
    deadline_s = table.number("start_period_sec", 0, zero=True) + tries_s
    return Healthcheck(("bash", "-c", command), table.number("timeout_sec", 30), deadline_s)


def required(table: Table, key: str) -> str:
    if not (text := table.text(key)):
        raise table.error(key, "it is missing; add it")
    return text
