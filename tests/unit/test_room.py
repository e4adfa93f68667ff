"""Who may run, and who may prepare, on a machine of a given size."""

from hypothesis import given
from hypothesis import strategies as st

from infrabench.campaign.estimate import Estimate
from infrabench.campaign.room import Room
from infrabench.lab.capacity import Size
from infrabench.results.model import Grade, TrialResult
from infrabench.trial.turn import Stage

SMALL, LARGE = Size(1, 500), Size(3, 4000)


def admitted(room, size):
    return sum(room.admit(size, "kind") is not None for _ in range(20))


def test_cores_memory_and_jobs_each_set_the_limit():
    assert admitted(Room(Size(4, 64000), None, True), SMALL) == 4
    assert admitted(Room(Size(16, 9000), None, True), LARGE) == 2
    assert admitted(Room(Size(2, 64000), 10, True), SMALL) == 10
    assert admitted(Room(Size(2, 1600), 10, True), SMALL) == 3
    assert admitted(Room(Size(2, 1000), None, True), LARGE) == 1


def test_the_next_lab_boots_during_the_agent_breaks_during_the_gates_and_is_confirmed_after_them():
    room = Room(Size(2, 64000), None, True)
    first = room.admit(LARGE, "kind")
    room.move(first, Stage.STAGING)
    assert room.admit(LARGE, "kind") is None
    room.move(first, Stage.AGENT)
    assert room.admit(LARGE, "not built yet") is None
    second = room.admit(LARGE, "kind")
    assert second.ahead
    assert room.admit(LARGE, "kind") is None
    assert not room.may_enter(second, Stage.STAGING)
    room.move(first, Stage.GATES)
    assert room.may_enter(second, Stage.STAGING)
    assert not room.may_enter(second, Stage.CONFIRMING)
    room.move(first, Stage.ENDING)
    assert room.may_enter(second, Stage.CONFIRMING)


def test_nothing_is_prepared_without_a_second_core_the_memory_or_the_wish():
    for host, prefetch in ((Size(1, 64000), True), (Size(2, 7000), True), (Size(2, 64000), False)):
        room = Room(host, None, prefetch)
        first = room.admit(LARGE, "kind")
        room.move(first, Stage.STAGING)
        room.move(first, Stage.GATES)
        assert room.admit(LARGE, "kind") is None


@given(st.lists(st.sampled_from([SMALL, LARGE]), min_size=1, max_size=12), st.integers(1, 6), st.randoms())
def test_in_any_order_of_events_every_trial_runs_and_none_crowds_anothers_gates(sizes, cores, random):
    room, places = Room(Size(cores, 9000), None, True), []
    while sizes or places:
        while sizes and (place := room.admit(sizes[0], "kind")):
            places.append(place)
            sizes.pop(0)
        running = [place for place in places if not place.ahead and place.stage < Stage.ENDING]
        assert len(running) < 2 or sum(place.size.cores for place in running) <= cores
        assert sum(place.size.memory_mb for place in places) <= 9000
        assert all(place.stage < Stage.CONFIRMING for place in places if place.ahead)
        place = random.choice([place for place in places if room.may_enter(place, place.stage + 1)])
        if place.stage == Stage.ENDING:
            places.remove(place)
            room.leave(place)
        else:
            room.move(place, Stage(place.stage + 1))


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
