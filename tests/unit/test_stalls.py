"""Telling a controller that stalls a lab from an agent that loads it."""

import time
from types import SimpleNamespace

import pytest

from infrabench.core.errors import DeadlineError
from infrabench.grading import stalls
from infrabench.grading.stalls import Deadline, Tick
from infrabench.lab.scheduling import Scheduling
from infrabench.results.probes import Probe, Stall
from infrabench.tasks.mitigation.reboot_audit import RebootAudit


def ticks(used, waited, busy=True, late_s=0, **counters):
    """Four seconds, in each of which the nodes got and waited for so much CPU time."""
    return [Tick(at, at + 1, Scheduling(used, waited, **counters), late_s, busy) for at in range(4)]


@pytest.mark.parametrize(
    ("seen", "how"),
    [
        (ticks(0.01, 0), None),
        (ticks(0, 0, paused=True), "paused"),
        (ticks(0.1, 0, late_s=3), "paused"),
        (ticks(0.05, 0.9), "starved"),
        (ticks(0.05, 0.9, busy=False, throttled=1), "starved"),
        (ticks(1.5, 0.9), None),
        (ticks(0.05, 0.9, busy=False), None),
        (ticks(0.05, 0.9)[:2], None),
    ],
    ids=[
        *("idle", "frozen", "supervisor stopped", "busy controller", "quota on the lab"),
        *("the agent's own load", "the agent's own quota", "a moment"),
    ],
)
def test_a_stall_is_a_pause_or_lasting_starvation(seen, how):
    stall = stalls.stall_in(seen)
    assert (stall and stall.how) == how


@pytest.mark.parametrize(
    ("pieces", "reason"),
    [
        ([(110, 111, "paused")], None),
        ([(110, 111, "paused"), (111, 113, "paused")], "stalled the lab for 3 s"),
        ([(50, 70, "paused")], "stalled the lab for 20 s"),
        ([(-30, -1, "paused")], None),
        ([(110, 115, "starved")], None),
        ([(110, 117, "starved"), (115, 122, "starved")], "starved the lab of CPU time for 12 s"),
        ([(10, 25, "starved")], None),
        ([(10, 40, "starved")], "starved the lab of CPU time for 30 s"),
    ],
)
def test_only_a_long_stall_puts_a_failure_in_doubt(pieces, reason):
    found = stalls.doubt([Stall(*item) for item in pieces], agent=(0, 100), gate=(105, 130), slowness=1)
    assert found == (reason and f"the controller {reason}")


def test_a_stall_explains_a_request_that_hung_in_it_but_not_a_refusal():
    hung, refused, later = (
        Probe("a", 9, 14, "timeout"),
        Probe("a", 11, 11.1, "refused"),
        Probe("a", 14, 19, "x"),
    )
    assert stalls.explained([hung, refused, later, Probe("a", 10, 15, None)], [Stall(10, 15, "paused")]) == {
        hung
    }


def test_a_deadline_counts_only_the_time_in_which_the_lab_could_run(tmp_path, monkeypatch):
    now = 0
    monkeypatch.setattr(stalls.time, "monotonic", lambda: now)
    (tmp_path / "delay").write_text("7")
    deadline = Deadline(tmp_path, 10)
    (tmp_path / "delay").write_text("12")
    now = 14
    assert not deadline.has_passed()
    now = 15
    assert deadline.has_passed()
    (tmp_path / "delay").write_text("1000")
    assert not deadline.has_passed()
    now = Deadline.longest(10)
    assert deadline.has_passed()


def test_the_next_reboot_waits_for_a_node_that_lost_time_to_a_neighbour(tmp_path, monkeypatch):
    def reboots(lost_share):
        clock, notes = [0], []
        (tmp_path / "delay").write_text("0")

        def await_service(node, seconds):
            clock[0] += seconds
            (tmp_path / "delay").write_text(str(clock[0] * lost_share))
            if clock[0] < 45:
                raise DeadlineError("not yet")

        monkeypatch.setattr(time, "monotonic", lambda: clock[0])
        traffic = SimpleNamespace(serves=lambda _: True, await_service=await_service)
        audit = RebootAudit([SimpleNamespace(name="node0")], traffic)
        audit.rolling_reboot(lambda _: True, lambda: Deadline(tmp_path, 30), notes.append)
        return clock[0], notes

    assert reboots(0.5) == (45, [])
    assert reboots(0) == (30, ["node0: clients are not served after its reboot"])
