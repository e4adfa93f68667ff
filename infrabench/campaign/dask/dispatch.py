"""Handing a campaign's trials to a Dask scheduler, and storing what comes back."""

import io
import logging
import os
import re
import secrets
import shutil
import time
import warnings
import zipfile
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from distributed import Client

from infrabench.campaign.campaign import Campaign
from infrabench.campaign.dask import link, trial_request, worker_resources
from infrabench.campaign.dask.task import TrialResponse, run_trial
from infrabench.campaign.dask.trial_process import Failure
from infrabench.campaign.dask.worker_resources import Resources
from infrabench.campaign.listener import ProgressListener, retrying
from infrabench.campaign.plan import Plan, PlannedTrial
from infrabench.campaign.retry import Retries
from infrabench.core.errors import HostError, InputError, Interrupted
from infrabench.core.text import shorten
from infrabench.core.wait import hold
from infrabench.results import store
from infrabench.results.model import TrialResult
from infrabench.trial.record import make_out
from infrabench.trial.window import ABORTED

_CONNECT_S = 10
# How long a campaign waits for a worker that could take its next trial: at its start, and later.
_FIRST_WORKER_S, _NEXT_WORKER_S = 20, 600
_ARRIVING = ".arriving-"
_REMEDY = "the same command resumes"


@dataclass(eq=False)
class _Job:
    entry: PlannedTrial
    request: trial_request.TrialRequest
    tries: int = 0
    wanted: Resources | None = None
    future: Any = None
    result: TrialResult | None = None


def run_all(campaign: Campaign, plan: Plan, progress: ProgressListener) -> list[TrialResult]:
    """Run the missing trials, and return their results in the planned order."""
    assert campaign.scheduler
    connection = link.parse(campaign.scheduler, campaign.tls)
    jobs = list(map(_Job, plan.missing, trial_request.write(campaign, plan.missing)))
    make_out(campaign.out, {job.entry.scenario.folder for job in jobs})
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    logging.getLogger("tornado").setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="distributed")
    try:
        client = Client(
            connection.address, security=connection.security, timeout=_CONNECT_S, set_as_default=False
        )
    except OSError as error:
        cause = error.__cause__ or error
        raise HostError(
            f"cannot connect to a scheduler at {connection.address} ({shorten(str(cause), 200)}); "
            "check that it runs, and that the certificates are from its authority"
        ) from None
    try:
        _Dispatcher(client, campaign, progress).run(jobs)
    finally:
        client.close(timeout=_CONNECT_S)  # the scheduler then cancels what is running
    return [job.result for job in jobs if job.result]


class _Dispatcher:
    def __init__(self, client: Client, campaign: Campaign, progress: ProgressListener) -> None:
        self._client = client
        self._campaign = campaign
        self._progress = progress
        self._retries = Retries(campaign.schedule_options.retries)
        self._topic = f"infrabench-{secrets.token_hex(6)}"
        self._waiting: deque[_Job] = deque()
        self._running: list[_Job] = []
        self._workers: Mapping[str, Any] = {}

    def run(self, jobs: list[_Job]) -> None:
        self._waiting.extend(jobs)
        self._client.subscribe_topic(self._topic, self._on_event)
        give_up = time.monotonic() + _FIRST_WORKER_S
        while self._waiting or self._running:
            self._refresh_workers()
            for job in [job for job in self._running if job.future.done()]:
                self._running.remove(job)
                self._receive(job)
            self._send()
            if self._running:
                give_up = time.monotonic() + _NEXT_WORKER_S
            elif self._waiting and time.monotonic() > give_up:
                entry = self._waiting[0].entry
                need = worker_resources.special_need(entry.scenario, entry.key.backend)
                lack = f"no worker offers `{need}`" if need else "the scheduler has no worker"
                raise HostError(
                    f"{entry.scenario.name}: {lack}; start one with `infrabench worker`, and {_REMEDY}"
                )
            hold(0.25)

    def _on_event(self, logged: tuple[float, Mapping[str, Any]]) -> None:
        label, event = logged[1]["label"], logged[1]["event"]
        if any(job.entry.label == label for job in list(self._running)):  # it may come after the result
            self._progress.listener(label)(event)

    def _refresh_workers(self) -> None:
        try:
            info = self._client.sync(self._client.scheduler.identity, callback_timeout=60)
        except (OSError, AttributeError):
            raise HostError(f"the scheduler is gone; start it again, and {_REMEDY}") from None
        workers = {str(worker["name"]): worker for worker in info["workers"].values()}
        for name in workers.keys() - self._workers.keys():
            offered = ", ".join(f"{key} {amount:g}" for key, amount in workers[name]["resources"].items())
            self._progress.note(f"worker {name} offers {offered or 'only its threads'}")
        for name in self._workers.keys() - workers.keys():
            self._progress.note(f"worker {name} is gone; its trials start again elsewhere")
        self._workers = workers

    def _room_for(self, wanted: Resources) -> int:
        return sum(
            worker_resources.room_for(wanted, w["resources"], w["nthreads"]) for w in self._workers.values()
        )

    def _send(self) -> None:
        """Submit only what the workers can start, so that no trial queues on one while another is idle."""
        for job in [job for job in self._running if not self._room_for(job.wanted or {})]:
            job.future.cancel()  # its resources were sized for a worker that is gone
            self._running.remove(job)
            self._waiting.appendleft(job)
        offers, full = [worker["resources"] for worker in self._workers.values()], set()
        for job in list(self._waiting):
            scenario = job.entry.scenario
            if len(self._running) == self._campaign.schedule_options.jobs:
                return
            if scenario.folder in full:
                continue
            wanted = worker_resources.demand(scenario, job.request.backend, offers)
            load = sum(1 / self._room_for(other.wanted or {}) for other in self._running)
            if wanted is None or (self._running and load + 1 / self._room_for(wanted) > 1 + 1e-9):
                full.add(scenario.folder)
                continue
            self._waiting.remove(job)
            self._running.append(job)
            job.wanted, key = wanted, f"trial-{secrets.token_hex(8)}"
            job.future = self._client.submit(
                run_trial, job.request, self._topic, key=key, resources=wanted or None
            )

    def _receive(self, job: _Job) -> None:
        label, job.tries = job.entry.label, job.tries + 1
        try:
            response: TrialResponse = job.future.result(timeout=600)
        except Exception as error:  # several workers died while running it, or a worker lacks infrabench
            response = TrialResponse("", Failure(f"{type(error).__name__}: {shorten(str(error), 500)}"))
        job.future = None
        if isinstance(response.outcome, Failure):
            failure = f"{label}{response.worker and ', on worker '}{response.worker}: {response.outcome.text}"
            if response.outcome.is_bad_input:
                raise InputError(failure)
            if job.tries > self._campaign.schedule_options.retries:
                raise HostError(f"{failure}; {_REMEDY}")
            self._progress.note(f"{failure}; trying again")
            self._waiting.appendleft(job)
            return
        result = _store(response.outcome, self._campaign.out)
        if self._retries.allow(result, job.tries):
            self._progress.listener(label)(retrying(result))
            self._waiting.appendleft(job)
            return
        job.result = result
        self._progress.finished(label, result)
        if result.grade.error == ABORTED:
            raise Interrupted


def _store(archive: bytes, out: Path) -> TrialResult:
    """Unpack a trial's folder atomically."""
    arriving = out / f"{_ARRIVING}{secrets.token_hex(6)}"
    try:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(arriving)
        result = store.read_result(arriving)
        if not re.fullmatch(r"\w[\w.-]*", result.trial_id):
            raise HostError("a worker sent a result whose trial_id is no folder's name; check that worker")
        with (arriving / store.RESULT).open("rb") as file:
            os.fsync(file.fileno())
        arriving.rename(out / result.trial_id)
    finally:
        shutil.rmtree(arriving, ignore_errors=True)
    return replace(result, folder=out / result.trial_id)
