import os
from dataclasses import asdict

import typer

from infrabench.cli import options
from infrabench.cli.options import Exit


def doctor(
    inventory: options.InventoryFile = None, vault: options.Vault = None, as_json: options.Json = False
) -> None:
    """Check that this machine, or with -i an inventory's hosts, can run labs. Changes nothing."""
    from infrabench.backends.health import examine
    from infrabench.cli.terminal import plain, show_table

    if inventory:
        from infrabench.backends.metal import preflight
        from infrabench.backends.metal.kind import METAL
        from infrabench.backends.metal.variables import Source

        options.as_root("examining hosts")
        lines = [line for line in METAL.preflight() if not line.ok]
        lines += preflight.report(Source.of(inventory, vault))
    else:
        lines = list(examine())
    if as_json:
        options.print_json([asdict(line) for line in lines])
    else:
        marks = {True: plain("ok", "green"), False: plain("problem", "red")}
        show_table(
            ("Check", "State", "Detail"), ((line.subject, marks[line.ok], line.detail) for line in lines)
        )
    if not all(line.ok for line in lines):
        raise typer.Exit(Exit.BROKEN if os.geteuid() == 0 else Exit.BAD_INPUT)
