"""A scenario that extends a bundled base."""

import codecs
import json
import shutil

import pytest
from support import ROOT, cli_json, edit

from infrabench.core import paths
from infrabench.core.errors import InputError
from infrabench.devices.gpu.board import CAUSES, REMEDIES
from infrabench.trial.loader import load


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
