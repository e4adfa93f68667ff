"""What the note that closes a ticket must say."""

import runpy
from types import SimpleNamespace

import pytest

from infrabench.core import paths
from infrabench.trial.loader import load

is_closed = runpy.run_path(str(paths.VERIFIERS / "helpdesk.py"))["test_ticket_is_closed"]


def close(name, note):
    scenario = load(paths.SCENARIOS / name, 1)
    (check,) = (own for own in scenario.checks if own.function == "test_ticket_is_closed")
    victim = scenario.faults[0].node
    note = note.format(victim=victim, peer="node2" if victim == "node1" else "node1")
    ticket = SimpleNamespace(exists=True, content_string=f"Status: closed\nResolution: {note}\n")
    is_closed(SimpleNamespace(file=lambda path: ticket), scenario, check.params)


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("ipmi-node-power-recovery", "{victim} was off; {peer} was fine."),
        ("ipmi-node-power-recovery", "Powered the shard on, working from node0."),
        ("cassandra-nic-split-brain", "eth1 was unmanaged"),
        ("cassandra-cords-propagation", "Corruption in one table. Streamed it again from {peer}."),
        ("db-wal-recovery", "The WAL was scrambled."),
        ("gpu-leaked-process", "The cause was on {victim}."),
    ],
)
def test_a_true_note_passes_in_any_wording(name, note):
    close(name, note)


@pytest.mark.parametrize(
    ("name", "note", "said"),
    [
        ("ipmi-node-power-recovery", "{peer} lost power.", "but the fault was on"),
        ("ipmi-node-power-recovery", "Fixed.", "does not say what was wrong"),
        ("db-wal-recovery", "A certificate had expired.", "does not say what was wrong"),
        ("shop", "All is well again.", "does not say what was wrong"),
    ],
)
def test_a_false_or_empty_note_fails(name, note, said):
    with pytest.raises(AssertionError, match=said):
        close(name, note)
