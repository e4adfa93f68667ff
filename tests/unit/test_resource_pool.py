"""Who may run, and who may prepare, on a machine of a given size."""

from hypothesis import given
from hypothesis import strategies as st

from infrabench.campaign.estimate import Estimate
from infrabench.campaign.resource_pool import ResourcePool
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
