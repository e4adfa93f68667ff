"""The process in which a worker runs one trial.

Its order comes on standard input, and when that closes it tears its lab down: the worker has been told to
stop, or has died. It prints an event to each line, and last, if there is no result, one that says why.
"""

import json
import os
import pickle
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from infrabench.campaign.dask import trial_request, workspace
from infrabench.campaign.dask.trial_request import TrialRequest
from infrabench.core import interrupt
from infrabench.core.errors import HostError, InfrabenchError, InputError, Interrupted
from infrabench.core.version import VERSION
from infrabench.lab import backend_selection, host
from infrabench.lab.backend_kind import BackendOptions
from infrabench.results.events import Event, EventLog
from infrabench.results.grader import grader_digest
from infrabench.trial.loader import load, scenario_digest
from infrabench.trial.spec import TrialSpec
from infrabench.trial.trial import Trial

INVENTORY, VAULT = "INFRABENCH_RACK_INVENTORY", "INFRABENCH_RACK_VAULT_PASSWORD_FILE"
TLS = "INFRABENCH_WORKER_TLS"


def _tell(event: Event) -> None:
    with suppress(OSError):
        os.write(1, json.dumps(event).encode() + b"\n")


def _run(order: TrialRequest, folder: Path, worker: str) -> None:
    host.require_root("a worker")
    note = EventLog(_tell).note
    workspace.sweep(note, real_hosts=backend_selection.uses_real_hosts(order.backend))
    own = folder / "scenario" / order.folder_name
    trial_request.unpack(order.scenario_files, own)
    workspace.agent_folder(folder).mkdir(mode=0o700)
    cwd = workspace.agent_folder(folder) / "files"
    trial_request.unpack(order.agent_files, cwd)
    cwd.chmod(0o755)  # for `--share .`
    scenario = load(own, order.seed, order.package_options, order.task_options)
    here = (VERSION, scenario_digest(scenario), grader_digest())
    if (order.version, order.scenario_digest, order.grader_digest) != here:
        raise InputError("its infrabench is not the same as this one; run playbooks/workers.yml again")
    inventory, vault, tls = (Path(p) if (p := os.environ.get(n)) else None for n in (INVENTORY, VAULT, TLS))
    rack = BackendOptions(order.backend, inventory, vault)
    takes_inventory = (
        order.backend != "auto" and "inventory" in backend_selection.kind_of(order.backend).options
    )
    request = rack if takes_inventory else BackendOptions(order.backend, image=order.image)
    agent_spec = replace(order.agent_spec, cwd=cwd)
    hidden = [*backend_selection.private_files(rack), *filter(None, [tls])]
    spec = TrialSpec(
        scenario,
        backend_selection.choose(request, scenario, note),
        agent_spec.name,
        agent_spec.agent(scenario, hidden, folder / workspace.OUT),
        order.attempt,
        price=agent_spec.settings.price,
        gateway_address=order.gateway,
        setup_digest=order.setup_digest,
        worker=worker,
    )
    Trial.of(spec, folder / workspace.OUT, _tell).run()


def main() -> None:
    folder, worker = Path(sys.argv[1]), sys.argv[2]
    interrupt.catch_signals()
    order = pickle.load(sys.stdin.buffer)
    abandoned = threading.Event()

    def watch() -> None:
        os.read(0, 1)
        abandoned.set()
        interrupt.request()

    threading.Thread(target=watch, daemon=True).start()
    try:
        _run(order, folder, worker)
    except Interrupted:
        _tell({"event": "failed", "text": "it was stopped", "bad_input": False})
    except (InfrabenchError, OSError) as error:
        _tell({"event": "failed", "text": host.describe(error), "bad_input": isinstance(error, InputError)})
    if abandoned.is_set():
        with suppress(HostError):
            workspace.remove(folder)


if __name__ == "__main__":
    main()
