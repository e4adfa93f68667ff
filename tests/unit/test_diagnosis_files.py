"""Ground truth and problems as authors write them, and what the seeds draw."""

import re
import shutil
from collections import Counter

import pytest
from support import ROOT, cli, cli_json, edit

from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.scenario import catalog
from infrabench.scenario.diagnosis.vocabulary import LEVELS, TYPES
from infrabench.scenario.options import TaskOptions
from infrabench.trial.loader import load, validate

SHOP = paths.SCENARIOS / "shop"
PORT = "problems/wrong-port.yaml"


@pytest.fixture
def shop(tmp_path):
    return shutil.copytree(SHOP, tmp_path / "shop")


def test_twins_differ_in_the_fault_alone_and_neither_seed_is_always_the_healthy_one():
    labs = [load(SHOP, seed, task_options=TaskOptions("detection", noise=True)) for seed in range(1, 21)]
    assert sum(lab.is_healthy for lab in labs) == 10
    assert 0 < sum(lab.is_healthy for lab in labs[::2]) < 10
    assert len({lab.brief for lab in labs}) == 1
    for pair in zip(labs[::2], labs[1::2], strict=True):
        sick, well = sorted(pair, key=lambda lab: lab.is_healthy)
        assert sick.faults and sick.diagnosis.truth and not (well.faults or well.diagnosis.truth)
        assert well.noise and well.noise == sick.noise and well.backdrop == sick.backdrop == ()
        assert (well.diagnosis.ramp_s, well.variant) == (sick.diagnosis.ramp_s, sick.variant)


def test_a_healthy_twin_keeps_only_the_noise_of_what_is_scheduled(shop):
    later = "{ kind: packet-loss, node: %s, schedule: { after_s: 5 } }"
    edit(shop, "\nfaults:\n", f"\nfaults:\n  - {later % 'node0'}\n", PORT)
    edit(shop, "\nbackdrop:\n", f"\nbackdrop:\n  - {later % 'node1'}\n")
    edit(shop, "\nnoise:\n", f"\nnoise:\n  - {later % 'node2'}\n")
    options = TaskOptions("detection", problems=("wrong-port",), noise=True)
    labs = [load(shop, seed, task_options=options) for seed in (1, 2)]
    nodes = {lab.is_healthy: [fault.node for fault in lab.scheduled] for lab in labs}
    assert nodes == {False: ["node0", "node2"], True: ["node2"]}


def test_seeds_in_a_row_take_every_fault_and_then_every_target():
    problems = cli_json("scenario", "show", "shop")["problems"]
    drawn = Counter(load(SHOP, seed).problem.name for seed in range(1, len(problems) + 1))
    assert drawn.keys() == problems.keys() and len(drawn) >= 25
    pinned = {
        load(SHOP, seed, task_options=TaskOptions(problems=("wrong-port",))).problem.target
        for seed in range(5)
    }
    assert pinned == set(problems["wrong-port"]["targets"])
    count = sum(len(own["targets"]) or 1 for own in problems.values())
    assert f"**{len(problems)} faults** make **{count} problems**" in (ROOT / "docs/diagnosis.md").read_text()


def test_a_combination_has_the_faults_and_the_causes_of_both():
    both = load(SHOP, task_options=TaskOptions("localization", ("two*:grant*",)))
    assert [cause.components[0] for cause in both.diagnosis.truth] == ["postgresql", "payment"]
    assert [fault.kind for fault in both.faults] == ["script", "replace"]


@pytest.mark.parametrize("name", catalog.bundled())
def test_each_scenario_with_a_fault_has_its_truth_and_a_brief_that_does_not_tell(name):
    scenario = load(paths.SCENARIOS / name)
    # These incidents have several causes, and so no single answer.
    is_hard_kubernetes = "kubernetes" in scenario.tags and scenario.difficulty == "hard"
    if not scenario.faults or "frontier" in scenario.tags or is_hard_kubernetes:
        with pytest.raises(InputError, match="mitigation only"):
            load(paths.SCENARIOS / name, task_options=TaskOptions("analysis"))
        return
    labs = [
        load(paths.SCENARIOS / name, seed, task_options=TaskOptions("localization")) for seed in (1, 2, 3)
    ]
    assert all(lab.diagnosis.truth for lab in labs) and len({lab.brief for lab in labs}) == 1


def test_the_manual_publishes_the_vocabulary():
    manual = (ROOT / "docs/diagnosis.md").read_text()
    assert all(f"`{name}` ({', '.join(aliases)})" in manual for name, aliases in (LEVELS | TYPES).items())


def test_a_problem_as_windows_saves_it(shop):
    text = (shop / PORT).read_text().replace("truth:", "Truth:").replace("application", "Application")
    (shop / PORT).unlink()
    text = text.replace("  cart:", "  Cart:").replace("signal: logs", "signal: LOGS")
    (shop / "problems/Wrong-Port.YML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    task_options = TaskOptions.of({"task": "Localisation", "problems": ["WRONG-port:Cart"]})
    assert load(shop, task_options=task_options).diagnosis == load(SHOP, task_options=task_options).diagnosis


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        (PORT, "type: misconfiguration", "type: misconfig", "did you mean 'misconfiguration'"),
        (PORT, "component: ${target}", "component: kart", "did you mean 'cart'"),
        (PORT, "on port 8080", '"(8080"', "not a regular expression"),
        (PORT, "old: listen = ${port}", "old: ${prot}", "unknown variant"),
        (PORT, "signal: logs", "signal: metrics", "above or below"),
        (PORT, "stage: symptom", "stage: first", "is not allowed"),
        ("problems/two-at-once.yaml", '"${second}"]', "two-at-once:grant-and-port]", "combines no others"),
        ("scenario.yaml", "    - worker", "    - node1", "is a duplicate"),
        ("scenario.yaml", "problem: wrong-queue", "problem: wrong-cue", "no such file"),
    ],
)
def test_a_mistake_in_any_problem_is_named_with_its_line(shop, name, old, new, said):
    line = edit(shop, old, new, name)
    with pytest.raises(InputError, match=rf"{re.escape(name)}:{line}: .*{said}"):
        validate(shop)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run shop --task=detect", "did you mean 'detection'"),
        ("run shop --problem=wrong-prot", "did you mean 'wrong-port'"),
        ("run shop --problem=wrong-port:redis", "has no target 'redis'"),
        ("run hello-world --problem=dns", "only one incident"),
        ("run hello-world --noise", "declares none"),
        ("run shop --task=analysis --agent=control:orders-wiped", "submits no answer"),
        ("run shop --agent=aiopslab:json:JSONDecoder", "init_context and get_action"),
        (f"run {ROOT}/tests/data/packages/word-count --task=analysis", "a task package has no --task"),
    ],
)
def test_a_question_that_cannot_be_posed_starts_nothing(home, words, said):
    assert said in cli(*words.split(), "--agent=noop", expect=2).stderr
