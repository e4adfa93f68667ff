"""Scenarios as people save them, their variants, and their digests."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import yaml
from jsonschema import Draft202012Validator
from support import ROOT, cli, cli_json, edit

from infrabench.agents.registry import choose
from infrabench.core import paths
from infrabench.scenario import catalog
from infrabench.scenario.schema import scenario_schema
from infrabench.trial.loader import load, scenario_digest, validate

CASSANDRA = paths.SCENARIOS / "cassandra-nic-split-brain"


def test_files_saved_on_windows_mean_the_same(starter):
    edit(starter, "is down", "is down, café", "instruction.md")
    before = validate(starter)
    script = choose("oracle", before)
    for path in [path for path in starter.rglob("*") if path.is_file()]:
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert validate(starter) == before
    assert choose("oracle", validate(starter)) == script


def test_letter_case_does_not_matter(starter):
    before = validate(starter)
    for old, new in {
        "layer: L2": "Layer: l2",
        "gate: live": "GATE: Live",
        "kind: service-down": "Kind: Service-Down",
        "unit:": "Unit:",
        "node: node0": "node: Node0",
        "- name: node0": "- Name: NODE0",
        "scored: false": "scored: False",
        "[disabled, masked]": "[Disabled, Masked]",
    }.items():
        edit(starter, old, new)
    (starter / "scenario.yaml").rename(starter / "Scenario.YML")
    (starter / "instruction.md").rename(starter / "Instruction.MD")
    assert replace(validate(starter), variant=before.variant) == before


def test_text_pasted_from_a_page_means_the_same(starter):
    before = validate(starter)
    edit(starter, "    memory_mb: 256", '\xa0\xa0\xa0\xa0memory_mb:\xa0"256"')
    edit(starter, "format_version: 1", "format_version: '1'")
    assert validate(starter) == before


def test_anchors_and_merges_work(starter):
    edit(starter, "  - name: holds_under_load\n", "  - &later\n    name: holds_under_load\n")
    edit(starter, "    weight: 2\n    requires: [serves_clients]\n", "    <<: *later\n")
    check = validate(starter).gate("durability")[0]
    assert (check.name, check.requires) == ("survives_reboot", ("serves_clients",))


def test_a_seed_gives_one_incident_for_good():
    scenario = load(CASSANDRA, 1)
    assert scenario.variant["victim"] == scenario.faults[0].node == "node2"
    assert scenario.variant["cause"] == "shadowing-config"
    assert "INC-4590" in scenario.brief
    assert scenario.workload.backlog == scenario.variant["missed_rows"]


def test_ten_seeds_meet_every_victim_and_cause():
    faults = [load(CASSANDRA, seed).faults[0] for seed in range(1, 11)]
    assert {fault.node for fault in faults} == {"node1", "node2"}
    assert len({fault.params["cause"] for fault in faults}) == 3


def test_a_shell_variable_can_be_written(starter):
    fault = "  - {kind: file, node: node0, path: /a, content: '$${HOME} ${cause} $PATH'}\n"
    edit(starter, "faults:\n", f"faults:\n{fault}")
    scenario = validate(starter)
    assert scenario.faults[0].params["content"] == f"${{HOME}} {scenario.variant['cause']} $PATH"


def test_the_digest_follows_content_and_not_place(starter, tmp_path):
    before = scenario_digest(load(starter))
    moved = shutil.copytree(starter, tmp_path / "elsewhere")
    (moved / "results").mkdir()
    (moved / "results/result.json").write_text("{}")
    assert scenario_digest(load(moved, seed=9)) == before
    edit(moved, "nginx", "nginx ", "controls/started-by-hand.sh")
    assert scenario_digest(load(moved)) != before


@pytest.mark.parametrize("shared", ["verifiers/system.py", "playbooks/roles/nginx/client.py"])
def test_the_digest_covers_shared_files(starter, tmp_path, shared):
    for name in ("infrabench", "playbooks", "verifiers", "scenarios"):
        shutil.copytree(ROOT / name, tmp_path / "copy" / name)

    code = (
        "from infrabench.trial.loader import *; import sys; print(scenario_digest(load(Path(sys.argv[1]))))"
    )

    def in_the_copy():
        return subprocess.check_output(
            [sys.executable, "-c", code, starter], cwd=tmp_path / "copy", text=True
        )

    assert in_the_copy().strip() == scenario_digest(load(starter))
    edit(tmp_path / "copy", "import", "import ", shared)
    assert in_the_copy().strip() != scenario_digest(load(starter))


@pytest.mark.parametrize("folder", catalog.bundled().values(), ids=catalog.bundled())
def test_bundled_scenarios_meet_the_published_schema_as_written(folder):
    schema = scenario_schema()
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(yaml.safe_load((folder / "scenario.yaml").read_text()))
    assert validate(folder).name == folder.name


def test_the_manual_names_every_key():
    pages = ("scenarios", "hard-incidents", "faults", "risk", "diagnosis", "gpu")
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)

    def keys(schema):
        if isinstance(schema, dict):
            yield from schema.get("properties", ())
        for inner in (
            schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
        ):
            yield from keys(inner)

    documented = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    assert set(keys(scenario_schema())) - documented == set()


@pytest.mark.parametrize(("folder", "name"), [("My Outage (2)", "my-outage-2"), ("404", "404"), ("no", "no")])
def test_new_names_the_copy_after_its_folder(tmp_path, folder, name):
    cli("scenario", "new", tmp_path / folder, "--from", CASSANDRA.name)
    shown = cli_json("scenario", "show", tmp_path / folder)
    assert (shown["name"], len(shown["nodes"])) == (name, 3)


def test_a_linked_fix_uploads_no_more_than_its_folder(starter):
    (starter / "solution/solve.sh").rename(starter / "fix.sh")
    (starter / "solution/solve.sh").symlink_to("../fix.sh")
    assert list(choose("oracle", validate(starter)).files) == ["solution/solve.sh"]


def test_new_overwrites_nothing(starter):
    (starter / "instruction.md").write_text("mine")
    assert "not empty" in cli("scenario", "new", starter, expect=2).stderr
    assert (starter / "instruction.md").read_text() == "mine"
