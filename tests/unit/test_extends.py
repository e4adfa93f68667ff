"""A scenario that extends a bundled scenario or base."""

import codecs
import json
import shutil
from dataclasses import replace

import pytest
import yaml
from support import ROOT, cli_json, edit

from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.devices.gpu.board import CAUSES, REMEDIES
from infrabench.scenario import catalog, definition, digest
from infrabench.trial.loader import load, validate


@pytest.fixture
def own(tmp_path):
    return shutil.copytree(paths.SCENARIOS / "gpu-remap-failed", tmp_path / "own")


def test_a_named_item_takes_its_namesakes_place_and_others_go_last(own):
    scenario = load(own)
    names = [check.name for check in scenario.checks]
    assert (names[1], names[-1]) == ("jobs_run", "no_sick_gpu_is_in_service")
    assert scenario.checks[1].params == {"except": scenario.variant["victim"]}
    assert {"gpu", "devices"} <= set(scenario.tags)


def test_its_own_file_hides_the_bases(own):
    assert "Site rules" in load(own).brief
    (own / "Instruction.md").write_text("Ours: ${complaint}")
    assert load(own).brief.startswith("Ours: ")


def test_a_file_saved_on_windows_reads_the_same(own):
    before, path = load(own).checks, own / "scenario.yaml"
    text = path.read_text().replace("extends:", "Extends:").replace("checks:", "Checks:")
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    assert load(own).checks == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("extends: gpu-cluster", "extends: gpu-clustr", "did you mean 'gpu-cluster'"),
        ("test_replacement_is_requested", "test_replacement", "test_replacement"),
        ('gpu: "${gpu}"', "gpu: 9", "gpu"),
        ('kind: gpu, node: "${victim}"', "kind: gpu, node: node3", "node3 has no simulated GPUs"),
    ],
)
def test_an_error_names_the_line_in_the_scenarios_own_file(own, old, new, message):
    line = (own / "scenario.yaml").read_text().partition(old)[0].count("\n") + 1
    edit(own, old, new)
    with pytest.raises(InputError, match=f"scenario.yaml:{line}: .*{message}"):
        load(own)


def test_the_schema_offers_every_model_cause_and_remedy():
    schema = json.dumps(cli_json("scenario", "schema"))
    models = sorted(path.stem for path in (ROOT / "infrabench/devices/gpu/models").iterdir())
    for choices in (models, list(CAUSES), list(REMEDIES)):
        assert f'"enum": {json.dumps(choices)}' in schema


def extending(tmp_path, parent, **keys):
    folder = tmp_path / "ours"
    folder.mkdir(exist_ok=True)
    data = {"name": "ours", "extends": parent, **keys}
    (folder / "scenario.yaml").write_text(yaml.safe_dump(data, sort_keys=False))
    return folder


@pytest.mark.parametrize("name", catalog.bundled())
def test_a_scenario_that_only_extends_is_the_same_incident(tmp_path, name):
    ours, parent = load(extending(tmp_path, name), 2), load(paths.SCENARIOS / name, 2)
    assert (ours.name, ours.title, ours.bases) == ("ours", "ours", (parent.folder, *parent.bases))
    own = ("folder", "name", "title", "bases", "problems_from")
    assert replace(ours, **{key: getattr(parent, key) for key in own}) == parent


def test_own_faults_replace_the_incident_and_its_truth(tmp_path):
    faults = [{"kind": "process-freeze", "node": "all", "unit": "nginx"}]
    ours = load(extending(tmp_path, "hello-world", faults=faults))
    assert ([fault.kind for fault in ours.faults], ours.diagnosis.truth) == (["process-freeze"], ())
    assert (len(ours.symptoms), len(ours.checks), len(ours.controls)) == (1, 6, 3)
    assert load(extending(tmp_path, "hello-world", without=["faults"])).diagnosis.truth == ()
    shop = load(extending(tmp_path, "shop", faults=faults))
    assert (shop.problem, {fault.kind for fault in shop.faults}) == (None, {"process-freeze"})


def test_a_variant_a_control_and_a_role_are_replaced_whole(tmp_path):
    folder = extending(
        tmp_path,
        "hello-world",
        nodes=[{"name": "web-01"}, {"name": "node0", "memory_mb": 300}],
        stack={"roles": [{"role": "nginx", "nodes": ["node0"]}]},
        variants={"cause": {"choice": ["stopped"]}},
        controls={"started-by-hand": {"fails": ["survives_reboot"]}},
    )
    ours = load(folder)
    assert [(node.name, node.memory_mb) for node in ours.nodes] == [("node0", 300), ("web-01", 512)]
    assert [(role.name, role.nodes) for role in ours.stack.roles] == [("nginx", ("node0",))]
    assert {load(folder, seed).variant["cause"] for seed in range(6)} == {"stopped"}
    assert ours.controls["started-by-hand"].fails == {"survives_reboot"}


def test_without_leaves_inherited_parts_out(tmp_path):
    without = ["nodes", "Checks.documents_intact", "controls.documents-wiped", "diagnosis", "truth"]
    faults = [{"kind": "service-down", "node": "all", "unit": "nginx"}]
    folder = extending(tmp_path, "hello-world", without=without, nodes=[{"name": "web"}], faults=faults)
    ours = validate(folder)
    assert (ours.entry, len(ours.nodes), set(ours.controls)) == (
        "web",
        1,
        {"started-by-hand", "residue-left"},
    )
    assert "documents_intact" not in [check.name for check in ours.checks]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"without": ["controls.residue-lfet"]}, r"4: without\[0\]: .*did you mean 'residue-left'"),
        ({"without": ["faults.0"]}, "4: .*leave out the whole key"),
        ({"without": "faults"}, "3: without: write a list"),
        ({"without": ["checks.documents_intact"]}, "2: controls.documents-wiped.*unknown check"),
        ({"extends": "hello-wrold"}, "2: extends: .*did you mean 'hello-world'"),
    ],
)
def test_a_wrong_inheritance_names_its_line(tmp_path, keys, message):
    with pytest.raises(InputError, match=f"ours/scenario.yaml:{message}"):
        load(extending(tmp_path, "hello-world", **keys))


@pytest.fixture
def catalogue(tmp_path, monkeypatch):
    """Bundled scenarios that may be edited: hello-world, and `ours`, which extends it."""
    shutil.copytree(paths.SCENARIOS / "hello-world", tmp_path / "scenarios/hello-world")
    extending(tmp_path / "scenarios", "hello-world")
    monkeypatch.setattr(paths, "SCENARIOS", tmp_path / "scenarios")
    return paths.SCENARIOS


def test_a_cycle_is_refused(catalogue):
    edit(catalogue / "hello-world", "layer:", "extends: ours\nlayer:")
    with pytest.raises(InputError, match="a cycle: ours extends hello-world extends ours"):
        load(catalogue / "ours")


def test_the_digests_cover_what_is_inherited(catalogue, tmp_path):
    def digests():
        scenario = load(extending(tmp_path, "ours"))
        return digest.of_scenario(scenario), definition.of_scenario(scenario, "").setup["brief"]

    before = digests()
    edit(catalogue / "hello-world", "every week", "every day", "instruction.md")
    assert not set(before) & set(digests())
