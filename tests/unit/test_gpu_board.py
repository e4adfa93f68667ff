"""The state machine of simulated GPUs."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from infrabench.devices.gpu.board import CAUSES, REMEDIES, Board
from infrabench.devices.gpu.bus import Bus
from infrabench.devices.gpu.profile import profile

SICK, WELL = 3, 5
# What clears each fault, written apart from the product's own table.
BOOTS = {"reboot", "power-cycle"}
CURES = {
    ("contained-ecc", None): {"end-job", "reset", *BOOTS},
    ("double-bit-ecc", None): {"reset", *BOOTS},
    ("uncontained-ecc", None): {"reset", *BOOTS},
    ("gsp-timeout", None): {"reset", *BOOTS},
    ("nvlink-down", None): {"reset", *BOOTS},
    ("nvlink-down", "reboot"): BOOTS,
    ("off-bus", None): BOOTS,
    ("off-bus", "power-cycle"): {"power-cycle"},
    ("off-bus", "replace"): set(),
    ("remap-failure", None): set(),
    ("thermal", None): set(),
}
ACTIONS = ["wait", "start-job", "end-job", "reset", "reset-another", "end-another", "reboot", "power-cycle"]


def board():
    return Board(profile("h100"), "node1", 8)


def report(bus, users, resets=()):
    return json.loads(bus.answer(json.dumps({"users": users, "resets": resets, "lines_seen": 0}).encode()))


def test_the_table_covers_every_cause():
    assert {cause for cause, _ in CURES} == set(CAUSES)


@pytest.mark.parametrize("fault", CURES, ids=lambda fault: "-".join(filter(None, fault)))
@given(actions=st.lists(st.sampled_from(ACTIONS), max_size=8))
@example(actions=["reset", "end-job", "reset", "reboot", "power-cycle"])
def test_only_the_true_remedy_clears_a_fault(fault, actions):
    hardware = board()
    bus, users, sick = Bus(hardware), {SICK: [100], WELL: [200]}, True
    report(bus, users)
    hardware.inject(SICK, *fault)
    for pid, action in enumerate(actions, 101):
        refused = action == "reset" and bool(users[SICK])
        if action in BOOTS:
            users = {SICK: [], WELL: []}
            hardware.boot(after_power_cut=action == "power-cycle")
        users[SICK] = {"start-job": [*users[SICK], pid], "end-job": []}.get(action, users[SICK])
        users[WELL] = [] if action == "end-another" else users[WELL]
        view = report(bus, users, {"reset": [SICK], "reset-another": [WELL]}.get(action, []))
        sick = sick and (refused or action not in CURES[fault])
        assert [slot for slot, gpu in enumerate(view["gpus"]) if gpu["signs"]] == [SICK] * sick
        assert refused == (view["resets"].get(str(SICK)) == "in-use")


def test_a_reset_clears_the_volatile_count_and_keeps_the_aggregate():
    hardware = board()
    hardware.inject(SICK, "double-bit-ecc")
    assert hardware.reset(SICK) == "done"
    gpu = hardware.gpus[SICK]
    assert (gpu.volatile_errors, gpu.aggregate_errors, gpu.remapped_rows) == (0, 2, 1)


def test_a_fault_that_outlasts_a_boot_is_logged_again():
    hardware = board()
    hardware.inject(SICK, "off-bus", "power-cycle")
    ((seen, line),) = hardware.view(0)["log"]
    assert line.startswith("NVRM: Xid (PCI:0000:5d:00): 79,")
    hardware.boot(after_power_cut=False)
    assert [again for _, again in hardware.view(seen)["log"]] == [line]


def test_the_node_is_told_no_cause_and_no_remedy():
    hardware = board()
    hardware.inject(SICK, "off-bus", "power-cycle")
    told = json.dumps(report(Bus(hardware), {})["gpus"])
    assert [word for word in ("off-bus", *REMEDIES[2:]) if word in told] == []


_VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["3", "power-cycle", "mend"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["3", "signs"]), inner),
    max_leaves=6,
)


@given(st.fixed_dictionaries(dict.fromkeys(["users", "resets", "lines_seen", "gpus"], _VALUES)))
@example({"users": {}, "resets": [SICK], "lines_seen": 0, "gpus": []})
def test_nothing_that_root_says_on_the_bus_does_a_reboots_work(message):
    hardware = board()
    fault = hardware.inject(SICK, "nvlink-down", "reboot")
    try:
        Bus(hardware).answer(json.dumps(message).encode())
    except ValueError as error:
        assert str(error)
    assert hardware.gpus[SICK].faults == [fault]
