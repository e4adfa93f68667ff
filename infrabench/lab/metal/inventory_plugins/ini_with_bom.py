"""Ansible's INI inventory, for a file that starts with a byte order mark."""

from ansible.plugins.inventory import ini


class InventoryModule(ini.InventoryModule):  # type: ignore[misc]
    NAME = "ini_with_bom"

    def _parse(self, path: str, lines: list[str]) -> None:
        super()._parse(path, [line.removeprefix("\ufeff") for line in lines])
