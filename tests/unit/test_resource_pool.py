"""Who may run, and who may prepare, on a machine of a given size."""

import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infrabench.campaign import resource_pool
from infrabench.campaign.cpu_use import CpuHistory, CpuUse, Meter
from infrabench.campaign.estimate import Estimate
from infrabench.campaign.resource_pool import ResourcePool
from infrabench.lab import cgroups, priority, scheduling
from infrabench.lab.capacity import Size
from infrabench.results.model import Grade, TrialResult
from infrabench.trial.scheduler_hook import Stage

SMALL, LARGE = Size(1, 500), Size(3, 4000)


def admitted(resources, size):
    return sum(resources.admit(size, "kind") is not None for _ in range(20))


def test_cores_memory_and_jobs_each_set_the_limit():
    assert admitted(ResourcePool(Size(4, 64000), None, True), SMALL) == 4
    assert admitted(ResourcePool(Size(16, 9000), None, True), LARGE) == 2
    assert admitted(ResourcePool(Size(2, 64000), 10, True), SMALL) == 10
    assert admitted(ResourcePool(Size(2, 1600), 10, True), SMALL) == 3
    assert admitted(ResourcePool(Size(2, 1000), None, True), LARGE) == 1


def test_the_next_lab_boots_during_the_agent_breaks_during_the_gates_and_is_confirmed_after_them():
    resources = ResourcePool(Size(2, 64000), None, True)
    first = resources.admit(LARGE, "kind")
    resources.move(first, Stage.STAGING)
    assert resources.admit(LARGE, "kind") is None
    resources.move(first, Stage.AGENT)
    assert resources.admit(LARGE, "not built yet") is None
    second = resources.admit(LARGE, "kind")
    assert second.ahead
    assert resources.admit(LARGE, "kind") is None
    assert not resources.may_enter(second, Stage.STAGING)
    resources.move(first, Stage.GATES)
    assert resources.may_enter(second, Stage.STAGING)
    assert not resources.may_enter(second, Stage.CONFIRMING)
    resources.move(first, Stage.ENDING)
    assert resources.may_enter(second, Stage.CONFIRMING)


def test_nothing_is_prepared_without_a_second_core_the_memory_or_the_wish():
    for host, prefetch in ((Size(1, 64000), True), (Size(2, 7000), True), (Size(2, 64000), False)):
        resources = ResourcePool(host, None, prefetch)
        first = resources.admit(LARGE, "kind")
        resources.move(first, Stage.STAGING)
        resources.move(first, Stage.GATES)
        assert resources.admit(LARGE, "kind") is None


@given(st.lists(st.sampled_from([SMALL, LARGE]), min_size=1, max_size=12), st.integers(1, 6), st.randoms())
def test_in_any_order_of_events_every_trial_runs_and_none_crowds_anothers_gates(sizes, cores, random):
    resources, slots = ResourcePool(Size(cores, 9000), None, True), []
    while sizes or slots:
        while sizes and (slot := resources.admit(sizes[0], "kind")):
            slots.append(slot)
            sizes.pop(0)
        running = [slot for slot in slots if not slot.ahead and slot.stage < Stage.ENDING]
        assert len(running) < 2 or sum(slot.size.cores for slot in running) <= cores
        assert sum(slot.size.memory_mb for slot in slots) <= 9000
        assert all(slot.stage < Stage.CONFIRMING for slot in slots if slot.ahead)
        slot = random.choice([slot for slot in slots if resources.may_enter(slot, slot.stage + 1)])
        if slot.stage == Stage.ENDING:
            slots.remove(slot)
            resources.leave(slot)
        else:
            resources.move(slot, Stage(slot.stage + 1))


@pytest.fixture
def measured(monkeypatch, tmp_path):
    """Makes a pool that an earlier command has left these measurements to."""
    monkeypatch.setenv("INFRABENCH_HOME", str(tmp_path))

    def make(before_gates, gates, cores=2, jobs=None, prefetch=False):
        CpuHistory().add("key", CpuUse(before_gates, gates))
        resources = ResourcePool(Size(cores, 640000), jobs, prefetch)
        return resources, lambda key="key": resources.admit(LARGE, "kind", use_key=key)

    return make


@pytest.mark.parametrize(
    ("use", "options", "count"),
    [
        ((0.1, 0.1), {}, 3),
        ((0.1, 0.1), {"cores": 1}, 1),
        ((0.1, 0.1), {"jobs": 2}, 2),
        ((0.1, 0.9), {}, 2),
        ((0.1, 1.4), {}, 1),
        ((0.1, 1.4), {"cores": 16}, 11),
        ((9, 9), {"cores": 6}, 2),
    ],
)
def test_as_many_labs_start_together_as_could_be_graded_together(measured, use, options, count):
    _, admit = measured(*use, **options)
    assert sum(admit() is not None for _ in range(30)) == count


def test_a_heavy_lab_gets_its_turn_during_anothers_gates_and_a_third_waits_with_its_baseline(measured):
    resources, admit = measured(0.8, 1.4, prefetch=True)
    first = admit()
    resources.move(first, Stage.STAGING)
    resources.move(first, Stage.AGENT)
    second = admit()
    assert second.ahead
    resources.move(first, Stage.GATES)
    assert not second.ahead
    resources.move(second, Stage.GATES)
    third = admit()
    assert third.ahead and not resources.may_enter(third, Stage.STAGING)
    resources.move(first, Stage.ENDING)
    assert not third.ahead
    resources.move(third, Stage.AGENT)
    assert admit() is None


def test_a_lab_that_fills_the_machine_or_was_never_measured_shares_no_turn(measured, tmp_path):
    resources, admit = measured(1.5, 2)
    resources.history.add("light", CpuUse(0.1, 0.1))
    (tmp_path / "cpu-use/damaged.json").write_text('[{"before_gates": -1, "gates": 0}]')
    resources.move(admit(), Stage.GATES)
    assert [key for key in ("key", "new", "damaged", None, "light") if admit(key)] == ["light"]


@pytest.mark.parametrize(("before_gates", "shares"), [(0.7, True), (1.3, False)])
def test_the_first_trial_of_a_light_lab_shares_its_gates(measured, monkeypatch, before_gates, shares):
    _, admit = measured(9, 9)
    monkeypatch.setattr(resource_pool, "Meter", lambda _: SimpleNamespace(cores=lambda: before_gates))
    monkeypatch.setattr(priority, "enclose", lambda _: [])
    first = admit("new")
    first.enclose(SimpleNamespace(name="lab"))
    first.enter(Stage.CONFIRMING, None)
    assert admit("new") is None
    first.enter(Stage.GATES, None)
    assert (admit("new") is not None) == shares
    assert admit("new") is None
    assert CpuHistory().expected("new") is None


def test_the_time_that_a_lab_waits_for_a_core_counts_as_use(monkeypatch):
    now = SimpleNamespace(clock=0, used=5, waited_s=1)
    monkeypatch.setattr(time, "monotonic", lambda: now.clock)
    monkeypatch.setattr(cgroups, "cpu_seconds", lambda _: now.used)
    monkeypatch.setattr(scheduling, "of_containers", lambda *_: now)
    meter = Meter(SimpleNamespace(name="lab"))
    now.clock, now.used, now.waited_s = 10, 11, 5
    assert meter.cores() == 1
    now.clock, now.used = 20, 13
    assert meter.cores() == 0.2


def test_the_estimate_uses_like_trials_and_the_rate_so_far():
    def result(scenario, seconds):
        timings = {"prepare": 500, "agent": seconds}
        return TrialResult("t", 1, scenario, "", 1, {}, "container", True, "a", "", timings, Grade("graded"))

    estimate = Estimate()
    assert estimate.left_s([("quick", "a", 0)], 5) is None
    estimate.learn(result("quick", 10))
    estimate.learn(result("slow", 90))
    # 100 s of work took 50 s, so two go at once.
    assert estimate.left_s([("quick", "a", 0)] * 4 + [("slow", "b", 0)] * 2 + [("new", "a", 0)], 50) == 135
    assert estimate.left_s([("slow", "a", 30)], 65) == 60
