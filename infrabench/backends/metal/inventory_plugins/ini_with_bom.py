"""Ansible's INI inventory, for a file that starts with a byte order mark."""

from typing import Any

from ansible.plugins.inventory import ini


class InventoryModule(ini.InventoryModule):  # type: ignore[misc]
    NAME = "ini_with_bom"

    def _parse(self, *arguments: Any) -> None:
        *path, lines = arguments  # ansible-core 2.19 passes no path
        super()._parse(*path, [line.removeprefix("\ufeff") for line in lines])
