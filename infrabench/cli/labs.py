"""`infrabench lab list` and `clean`."""

import time
from dataclasses import asdict

from infrabench.cli import options
from infrabench.core.errors import HostError


def list_labs(as_json: options.Json = False) -> None:
    """List labs: running under a command, up until `scenario down`, or orphaned."""
    from infrabench.cli.terminal import show, show_table
    from infrabench.lab.lab import Lab

    options.as_root("listing labs")
    labs = [(lab.id, lab.state(), lab.record) for lab in Lab.all()]
    if as_json:
        options.print_json([{"id": name, "state": state, **asdict(record)} for name, state, record in labs])
    elif labs:
        show_table(
            ("Lab", "State", "Scenario", "Seed", "Backend", "Age", "Made for"),
            (
                (
                    name,
                    state,
                    r.scenario,
                    r.seed,
                    r.backend,
                    f"{(time.time() - r.created) / 60:.0f} min",
                    r.purpose,
                )
                for name, state, r in labs
            ),
        )
    else:
        show("There are no labs.")


def clean(as_json: options.Json = False) -> None:
    """Remove every lab whose owner has died. Live ones are spared."""
    from infrabench.cli.terminal import show
    from infrabench.lab.lab import Lab

    options.as_root("removing labs")
    removed, spared, problems = [], [], []
    for lab in Lab.all():
        if not lab.claim("orphaned"):
            spared.append(lab.id)
            continue
        try:
            lab.teardown()
            removed.append(lab.id)
        except (HostError, OSError) as error:
            problems.append(str(error))
    if as_json:
        options.print_json({"removed": removed, "spared": spared})
    else:
        show(f"Removed: {', '.join(removed) or 'none'}. Still live: {', '.join(spared) or 'none'}.")
    if problems:
        raise HostError("\n".join(problems))
