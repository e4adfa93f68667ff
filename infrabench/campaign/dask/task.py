"""The Dask task: one trial, in a process of its own, and its folder sent back as an archive."""

import io
import json
import pickle
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from distributed import Status, Worker, get_worker

from infrabench.campaign.dask import workspace
from infrabench.campaign.dask.trial_request import TrialRequest
from infrabench.core.files import files_under
from infrabench.core.text import last_lines
from infrabench.results.store import RESULT

_TRIAL_PROCESS = [sys.executable, "-P", "-m", "infrabench.campaign.dask.trial_process"]


@dataclass(frozen=True)
class TrialResponse:
    worker: str
    # A zip of the trial's folder; or else why there is none.
    archive: bytes | None = field(default=None, repr=False)
    failure: str = ""
    bad_input: bool = False


def perform(order: TrialRequest, topic: str) -> TrialResponse:
    worker = get_worker()
    name, last = str(worker.name), {}
    with workspace.new() as (folder, lock), (folder / "errand.log").open("wb") as log:
        with subprocess.Popen(
            [*_TRIAL_PROCESS, folder, name],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
        ) as errand:
            assert errand.stdin and errand.stdout
            with suppress(BrokenPipeError):
                errand.stdin.write(pickle.dumps(order))
                errand.stdin.flush()
            over = threading.Event()
            arguments = (worker, worker.get_current_task(), errand, over)
            threading.Thread(target=_stop_when_unwanted, args=arguments, daemon=True).start()
            for line in errand.stdout:
                with suppress(ValueError):
                    last = json.loads(line)
                    worker.log_event(topic, {"label": order.label, "event": last})
            over.set()
        if found := list(folder.glob(f"{workspace.OUT}/*/{RESULT}")):
            return TrialResponse(name, _zipped(found[0].parent))
        if last.get("event") == "failed":
            return TrialResponse(name, None, last["text"], last["bad_input"])
        said = last_lines(Path(log.name).read_text(errors="replace"))
        return TrialResponse(
            name, None, f"the trial's process ended with {errand.returncode}. {said}".strip()
        )


def _stop_when_unwanted(
    worker: Worker, key: object, errand: "subprocess.Popen[bytes]", over: threading.Event
) -> None:
    """Dask cannot stop a running task. It only marks one whose client has cancelled it, or has died."""
    while not over.wait(0.25):
        task = worker.state.tasks.get(key)
        if task is None or task.state == "cancelled" or worker.status not in (Status.running, Status.paused):
            assert errand.stdin
            with suppress(OSError):
                errand.stdin.close()
            return


def _zipped(folder: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files_under(folder):
            archive.write(file, file.relative_to(folder))
    return packed.getvalue()
