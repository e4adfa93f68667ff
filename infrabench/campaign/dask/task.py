"""The Dask task. It runs one trial in a separate process, and returns the trial's folder as an archive."""

import io
import os
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from distributed import Status, Worker, get_worker

from infrabench.campaign.dask import trial_process, workspace
from infrabench.campaign.dask.trial_process import Failure, Start
from infrabench.campaign.dask.trial_request import TrialRequest
from infrabench.core import interrupt, ipc
from infrabench.core.files import files_under
from infrabench.core.text import last_lines
from infrabench.results.store import RESULT

# The campaigns' topics, each with the name of an agent that has passed its preflight on this worker.
_preflighted: set[tuple[str, str]] = set()


@dataclass(frozen=True)
class TrialResponse:
    worker: str
    # A zip archive of the trial's folder, or the reason why the trial has no result.
    outcome: bytes | Failure = field(repr=False)


def run_trial(request: TrialRequest, topic: str) -> TrialResponse:
    worker = get_worker()
    name, failure = str(worker.name), None
    agent = (topic, request.agent_spec.name)
    with workspace.new() as (folder, lock), (folder / "trial-process.log").open("w+b") as log:
        process, channel = ipc.spawn(trial_process.main, env=os.environ, output=log, pass_fds=[lock])
        # This block ends when either side closes the channel. It then waits for the process to exit.
        with process, channel, interrupt.shielded(), suppress(OSError):
            channel.send(Start(request, folder, name, needs_preflight=agent not in _preflighted))
            while _is_still_wanted(worker):
                try:
                    message = channel.receive(0.25)
                except TimeoutError:
                    continue
                if isinstance(message, Failure):
                    failure = message
                else:
                    if message["event"] == "trial-started":
                        _preflighted.add(agent)
                    worker.log_event(topic, {"label": request.label, "event": message})
            failure = trial_process.STOPPED
        if found := list(folder.glob(f"{workspace.OUT}/*/{RESULT}")):
            return TrialResponse(name, _zipped(found[0].parent))
        log.seek(0)
        output = last_lines(log.read().decode(errors="replace"))
        crash = Failure(f"the trial's process ended with {process.returncode}. {output}".strip())
        return TrialResponse(name, failure or crash)


def _is_still_wanted(worker: Worker) -> bool:
    """Dask cannot stop a running task. It only marks the task when its client cancels it or dies."""
    task = worker.state.tasks.get(worker.get_current_task())
    return task is not None and task.state != "cancelled" and worker.status in (Status.running, Status.paused)


def _zipped(folder: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files_under(folder):
            archive.write(file, file.relative_to(folder))
    return packed.getvalue()
