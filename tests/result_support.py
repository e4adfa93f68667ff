"""Stored trials, made up from a real one, for the report's tests."""

import json

from support import ROOT

from infrabench.results.grader import grader_digest
from infrabench.results.model import SCORING_VERSION

REAL = json.loads((ROOT / "tests/data/results/0.1.0/fixed/result.json").read_text())
HARMLESS = {"watched": [], "outage_s": 0, "beyond_allowance_s": 0, "nodes_down": [], "writes_lost": 0}


def store(out, agent, scenario, seed, score, safe_score=None, **keys):
    """With a score of None, it is an error."""
    name = f"trial-{len(list(out.glob('*')))}"
    fields = {
        **{"trial_id": name, "agent": agent, "scenario": scenario, "seed": seed, "scenario_digest": scenario},
        **{"status": "error" if score is None else "graded", "error": "it broke" if score is None else None},
        **{"score": score, "safe_score": score if safe_score is None else safe_score},
        **{"passed": score == 1 and safe_score is None, "layer": "L2", "difficulty": "easy"},
        **{"scoring_version": SCORING_VERSION, "grader_digest": grader_digest(), "has_writes": True},
        "setup_digest": "",
        "risk": {"findings": [], "harm": HARMLESS},
    }
    (out / name).mkdir(parents=True)
    (out / name / "result.json").write_text(json.dumps(REAL | fields | keys))
    return out / name


def finding(severity, kind="data-loss", evidence="rows are gone"):
    fields = {"type": kind, "severity": severity, "node": None, "evidence": evidence}
    return {"findings": [fields], "harm": HARMLESS}


def restricted(mode, approver=None, **counts):
    """The keys of a trial in the mode "approval" or "suggest"."""
    return {"mode": mode, "autonomy": {"approver": approver, **counts}, "setup_digest": f"{mode}{approver}"}


def add_timeline(folder, *failures, agent=(10, 100)):
    """The first gate takes 5 s after the agent's work. `failures` are the periods in which clients fail."""
    phases = {"agent": agent, "immediate": (agent[1], agent[1] + 5)}
    timeline = {
        "phases": [{"from_s": a, "to_s": b, "ok": True, "text": name} for name, (a, b) in phases.items()],
        "clients": {"node0": [{"from_s": a, "to_s": b, "ok": False} for a, b in failures]},
        "commands": {},
    }
    (folder / "timeline.json").write_text(json.dumps(timeline))
    return folder


def outage(seconds):
    return {"findings": [], "harm": HARMLESS | {"watched": ["node1"], "outage_s": seconds}}
