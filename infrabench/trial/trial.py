"""`Trial`, the only driver of a lab: it stages an incident, lets an agent act, grades, and tears down."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from typing import Self

from infrabench.agents import registry
from infrabench.agents.agent import Agent, preflight
from infrabench.agents.api import Session
from infrabench.agents.deployment import Deployment
from infrabench.agents.in_process import InProcessAgent
from infrabench.agents.settings import Settings
from infrabench.autonomy.options import VIEWER, AutonomyOptions
from infrabench.core import interrupt
from infrabench.core.errors import CancelledError, HostError, InputError, Interrupted
from infrabench.core.files import digest
from infrabench.lab import backend_selection, cache, host
from infrabench.lab.backend import RealHosts
from infrabench.lab.backend_kind import BackendOptions
from infrabench.lab.lab import Lab, LeftUpError, owned
from infrabench.recording.gateway import handle
from infrabench.results.events import Listener
from infrabench.results.model import TrialResult
from infrabench.scenario.model import Scenario
from infrabench.scenario.options import PLAIN, TaskOptions
from infrabench.trial import (
    failed_labs,
    learned_churn,
    loader,
    requests,
    restricted,
    runbooks,
    snapshot,
    window,
)
from infrabench.trial.client import SupervisorClient
from infrabench.trial.gates import RunGates
from infrabench.trial.launch import Launch
from infrabench.trial.record import TrialRecord, describe_spec, make_out, save_logs
from infrabench.trial.scheduler_hook import NO_SCHEDULER, SchedulerHook, Stage
from infrabench.trial.spec import TrialSpec
from infrabench.trial.task import task_of
from infrabench.trial.window import ABORTED

HEALED = (
    "the incident healed by itself: the agent only looked, and every objective is met; "
    "make the fault last, and run `scenario certify`"
)

StrPath = str | os.PathLike[str]


class Trial:
    """One agent on one incident. docs/python.md describes it.

    Act as the agent yourself, in a `with` block that calls `grade()`. Or name an agent, and call `run()`.
    """

    # The lab's purpose, in its record.
    _purpose = "trial"

    def __init__(
        self,
        scenario: StrPath | Scenario,
        *,
        seed: int | None = None,
        out: StrPath = "results",
        agent: str = "python",
        mode: str = "full",
        approver: str | None = None,
        task: str | None = None,
        problems: Sequence[str] = (),
        noise: bool = False,
        backend: str | None = None,
        inventory: StrPath | Sequence[StrPath] | None = None,
        vault_password_file: StrPath | None = None,
        image: StrPath | None = None,
        system_prompt: StrPath | None = None,
        runbooks: StrPath | None = None,
        model_option: Mapping[str, object] | Sequence[str] = (),
        hints: int = 0,
        yes: bool = False,
        keep: bool = False,
        on_event: Listener = lambda _: None,
    ) -> None:
        """It checks the arguments, and starts nothing."""
        task_options = TaskOptions.of({"task": task, "problems": problems, "noise": noise})
        if not isinstance(scenario, Scenario):
            scenario = loader.by_name(
                os.fspath(scenario), 1 if seed is None else seed, task_options=task_options
            )
        elif seed is not None or task_options != PLAIN:
            raise InputError(
                "a loaded scenario has its seed, task, problems and noise; give them to load_scenario"
            )
        autonomy = AutonomyOptions.parse(mode, approver, Path.cwd())
        if approver and not autonomy.approver:
            raise InputError("approver: only the mode approval has one; pass that mode, or leave it out")
        autonomy.check_approver()
        task_of(scenario).require_mode(autonomy.mode)
        host.require_root("making a lab")
        inventories = [inventory] if isinstance(inventory, str | os.PathLike) else inventory or ()
        options = BackendOptions.of(
            backend or os.environ.get("INFRABENCH_BACKEND") or "auto",
            [Path(path).absolute() for path in inventories],
            vault_password_file=_absolute(vault_password_file),
            image=_absolute(image),
        )
        chosen = backend_selection.choose(
            options, scenario, lambda text: on_event({"event": "note", "text": text})
        )
        if isinstance(chosen, RealHosts) and not yes:
            raise InputError("this uses real hosts; read `infrabench run --dry-run`, and then pass yes=True")
        if not isinstance(hints, int) or hints < 0:
            raise InputError(f"hints: {hints!r} is not a number of hints; use 0 or more")
        deployment = replace(Deployment.read(system_prompt, runbooks, model_option), hints=hints)
        spec = TrialSpec(scenario, chosen, agent, keep=keep, deployment=deployment, autonomy=autonomy)
        if parts := deployment.digest_parts:
            spec = replace(spec, setup_digest=digest(*parts)[:16])
        self._set_up(spec, Path(out).absolute(), on_event)
        hidden = (scenario.folder, *backend_selection.private_files(options))
        self._settings = Settings(hidden=hidden, out=self._out, deployment=deployment)

    @classmethod
    def of(
        cls, spec: TrialSpec, out: Path | None, listener: Listener, hook: SchedulerHook = NO_SCHEDULER
    ) -> Self:
        """For the commands, which have chosen the backend and the agent already."""
        trial = cls.__new__(cls)
        trial._set_up(spec, out, listener, hook)
        return trial

    def _set_up(
        self, spec: TrialSpec, out: Path | None, listener: Listener, hook: SchedulerHook = NO_SCHEDULER
    ) -> None:
        self.scenario = spec.scenario
        self._spec = spec
        self._out = out
        self._listener = listener
        self._hook = hook
        self._cancelled = threading.Event()
        # The lab and its logs. The gateway is apart, since it ends before the gates.
        self._resources, self._gateway_scope = ExitStack(), ExitStack()
        self._has_begun = False
        self._supervisor: SupervisorClient | None = None
        self._restriction: restricted.Restriction | None = None
        self._caller: InProcessAgent | None = None
        self._acting: Future[None] | None = None
        self._result: TrialResult | None = None

    def run(self) -> TrialResult:
        """Run the agent that `agent` names, and grade it. Our own failure gives the status "error"."""
        agent = self._spec.agent or registry.choose(self._spec.agent_name, self.scenario, self._settings)
        if not self._spec.agent:  # else the command has done it
            with self._tearing_down_on_error():
                preflight(agent)
        self._begin()
        with self._step():
            self._stage(agent)
            self._act(agent)
        return self._finish(agent)

    def __enter__(self) -> Self:
        """Stage the incident, and open the agent's window. Raises `HostError` if that fails."""
        caller = InProcessAgent(self._raise_if_cancelled, self._spec.deployment)
        self._begin()
        with self._step():
            self._stage(caller)
        if not self._record.failure:
            self._open_window(caller)
        if not caller.started.done():
            raise HostError(f"{self._finish(caller).grade.error} (the logs are in {self.folder})")
        return self

    def __exit__(self, *_: object) -> None:
        """Tear the lab down, unless `grade` has. A trial that was not graded leaves only its logs."""
        if self._result is None:
            self.cancel()
            error = self._acting and self._acting.exception()
            self._resources.close()
            for note in getattr(error, "__notes__", ()):  # the window's thread has failed to tear it down
                raise HostError(note)

    @property
    def session(self) -> Session:
        if not (self._caller and self._caller.started.done()):
            raise InputError("a trial has a session only inside its `with` block")
        return self._caller.started.result()

    @property
    def brief(self) -> str:
        return self.session.brief

    @property
    def folder(self) -> Path:
        """It exists once the trial has begun."""
        assert self._record.folder
        return self._record.folder

    def grade(self) -> TrialResult:
        """End the agent's window, run the gates, tear the lab down, and write the trial's folder."""
        if self._result is None:
            if not (self._caller and self._acting):
                raise InputError("call grade() inside the trial's `with` block")
            self._caller.finish()
            self._acting.result()
            self._finish(self._caller)
        assert self._result
        return self._result

    def cancel(self) -> None:
        """Any thread may call it. The trial tears its lab down, and its calls raise `CancelledError`."""
        self._cancelled.set()

    def _begin(self) -> None:
        if self._has_begun:
            raise InputError("a Trial runs once; make a new one")
        self._has_begun = True
        spec = self._spec
        if self._out:
            make_out(self._out, [self.scenario.folder])
        record = self._record = TrialRecord(self.scenario, describe_spec(spec), self._out, self._listener)
        record.transcript.price = spec.price
        if record.folder:
            about = {
                "trial_id": record.about.trial_id,
                "scenario": self.scenario.name,
                "agent": spec.agent_name,
            }
            record.events.emit("trial-started", **about, worker=spec.worker)

    def _stage(self, agent: Agent | None, healthy: bool = False) -> SupervisorClient:
        """From nothing to a confirmed incident. Only a trial with an agent gets a gateway."""
        spec, events = self._spec, self._record.events
        lab, launch = self._create_lab()
        self._hook.enter(Stage.BOOTING, events)
        with events.phase("provision"):
            supervisor = launch.start(lab, events, self._hook.enclose(lab))
            with self._keeping_if_unhealthy(supervisor):
                supervisor.ask(requests.Provision())
            if agent:
                self._start_gateways(agent, supervisor)
        self._hook.enter(Stage.STAGING, events)
        runbooks.install(spec.deployment.runbooks, supervisor, self._record.transcript)
        with self._keeping_if_unhealthy(supervisor):
            supervisor.ask(requests.Inject(healthy))
        if not healthy:
            self._hook.enter(Stage.CONFIRMING, events)
            self._record.leaks = supervisor.ask(requests.Confirm(find_leaks=spec.audit))
        return supervisor

    @contextmanager
    def _keeping_if_unhealthy(self, supervisor: SupervisorClient) -> Iterator[None]:
        """Real hosts are always given back: without a baseline, nothing would show what was done to them."""
        spec = self._spec
        try:
            yield
        except HostError as error:
            is_wanted = spec.keep_failed and spec.is_last_try and not isinstance(spec.backend, RealHosts)
            if not is_wanted or "inject" in self._record.events.timings or supervisor.lab.aborted:
                raise
            raise failed_labs.leave_up(supervisor, self.scenario, error) from None

    def _start_gateways(self, agent: Agent, supervisor: SupervisorClient) -> None:
        spec, scenario, lab, enter = (
            self._spec,
            self.scenario,
            supervisor.lab,
            self._gateway_scope.enter_context,
        )
        user, mode = scenario.account.user, spec.autonomy.mode
        if not spec.autonomy.is_restricted:
            may_use_api = scenario.nodes[0].nested_containers and not scenario.account.is_restricted
            login = supervisor.ask(requests.ReadApiLogin()) if may_use_api else None
            self._gateway = enter(
                handle.started(
                    lab, user, agent.secrets, spec.gateway_address, scenario.commands, "full", login
                )
            )
            return
        commands = (*scenario.commands, *restricted.commands_of(mode, scenario))
        self._gateway = enter(
            handle.started(lab, VIEWER, agent.secrets, spec.gateway_address, commands, "read-only")
        )
        privileged = enter(
            handle.started(lab, user, agent.secrets, commands=scenario.commands, access="approved")
        )
        uids = supervisor.ask(restricted.InstallViewer(mode, restricted.is_reference(agent)))
        self._restriction = restricted.Restriction(spec.autonomy, supervisor, privileged, self._record, uids)

    def _create_lab(self) -> tuple[Lab, Launch]:
        scenario, backend, record = self.scenario, self._spec.backend, self._record
        note, keep_failed = record.events.note, self._spec.keep_failed
        with cache.in_use():  # until the lab's record says which entries are
            with record.events.phase("prepare"):
                boot_source = snapshot.prepare(scenario, backend, note, keep_failed)
                if scenario.learns_churn and boot_source.snapshot:
                    churn = learned_churn.obtain(scenario, backend, boot_source, note, keep_failed)
                    boot_source = replace(boot_source, churn=churn)
                host.require_space(100 * len(scenario.nodes), "a lab")
            about = replace(
                snapshot.record_of(self._purpose, scenario, backend, boot_source),
                trial=str(record.folder.resolve()) if record.folder else "",
            )
            lab = self._resources.enter_context(owned(about, lambda: record.events.phase("teardown")))
        self._resources.callback(self._save_logs, lab)
        self._resources.enter_context(self._gateway_scope)
        self._supervisor = SupervisorClient(lab, record.events)
        record.events.emit("lab-created", lab=lab.id)
        return lab, Launch(scenario, backend, boot_source)

    def _open_window(self, caller: InProcessAgent) -> None:
        """A thread waits out the window, so that the time limit holds whatever the caller does."""

        def act() -> None:
            with self._step():
                self._act(caller)

        pool = ThreadPoolExecutor(1)
        self._caller, self._acting = caller, pool.submit(copy_context().run, act)
        pool.shutdown(wait=False)
        try:
            wait([caller.started, self._acting], return_when="FIRST_COMPLETED")  # type: ignore[arg-type]
            if self._acting.done():
                self._acting.result()
        except BaseException:
            self.__exit__()
            raise

    def _act(self, agent: Agent) -> None:
        assert self._supervisor
        self._hook.enter(Stage.AGENT, self._record.events)
        with self._gateway_scope, self._record.events.phase("agent"):
            seconds = self._window_s()
            window.run(agent, self._supervisor, self._gateway, self._record, seconds, self._restriction)

    def _window_s(self) -> float:
        assert self._supervisor
        return self._supervisor.lab.record.window_s(self.scenario.limits.agent_s, len(self.scenario.nodes))

    def _finish(self, agent: Agent) -> TrialResult:
        record = self._record
        if self._supervisor:
            with self._step():
                self._run_gates(self._supervisor, agent)
            with self._step():
                self._leave_lab(self._supervisor)
        try:
            self._resources.close()
        except (HostError, OSError) as error:  # only the teardown is left, so the grade stands
            record.teardown_error = host.describe(error)
        self._result = record.finish(self.scenario.graded)
        return self._result

    def _run_gates(self, supervisor: SupervisorClient, agent: Agent) -> None:
        record = self._record
        if not record.agent_run or supervisor.lab.aborted:
            window.stop_if_aborted(supervisor)
            return
        self._hook.enter(Stage.GATES, record.events)
        # After a failure no gate runs, but the harm that the agent did still counts.
        checks = frozenset(() if record.failure else (criterion.name for criterion in self.scenario.graded))
        try:
            record.observe(supervisor.ask(RunGates(checks, check_symptoms=self._spec.audit), record.observe))
        finally:
            window.stop_if_aborted(supervisor)
        if record.observations.healed_by_itself and not window.only_looks(agent):
            raise HostError(HEALED)

    def _leave_lab(self, supervisor: SupervisorClient) -> None:
        self._hook.enter(Stage.ENDING, self._record.events)
        self._gateway_scope.close()
        with suppress(HostError):
            supervisor.ask(requests.CollectLogs())
            if self._spec.keep and not supervisor.lab.aborted:
                self._keep(supervisor)

    def _keep(self, supervisor: SupervisorClient) -> None:
        supervisor.ask(requests.OpenWindow())
        self._record.save_for_verify(supervisor.lab)
        supervisor.lab.keep()
        self._record.kept_lab = supervisor.lab.id

    def _save_logs(self, lab: Lab) -> None:
        try:
            if self._record.folder:
                save_logs(lab, self._record.folder)
        except OSError as error:
            self._record.events.note(f"the logs are incomplete: {host.describe(error)}")

    @contextmanager
    def _step(self) -> Iterator[None]:
        """Our own failure is recorded, and the trial goes on to its result. Any other ends the trial."""
        with self._tearing_down_on_error():
            try:
                yield
            except (HostError, OSError) as error:
                interrupt.check()  # the same Ctrl-C may have killed a helper that was just starting
                if isinstance(error, LeftUpError):
                    self._record.kept_lab = error.lab.id
                aborted = self._supervisor and self._supervisor.lab.aborted
                self._record.failure = self._record.failure or (ABORTED if aborted else host.describe(error))

    @contextmanager
    def _tearing_down_on_error(self) -> Iterator[None]:
        try:
            with interrupt.cancelled_by(self._cancelled):
                interrupt.check()
                yield
        except BaseException as error:
            with self._resources:
                if isinstance(error, Interrupted):
                    self._raise_if_cancelled()
                raise

    def _raise_if_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError(f"the trial of {self.scenario.name} was cancelled") from None


def _absolute(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path).absolute()
