"""Certification passes sound scenarios, and names what is wrong with the others."""

import re
import shutil
from pathlib import Path

import pytest
from support import ROOT, cli, cli_json, edit, update


def problems(certificate):
    return {trial["agent"]: " ".join(trial["problems"]) for trial in certificate["trials"]}


def test_hello_world_certifies():
    (certificate,) = cli_json("scenario", "certify", "hello-world", "--out=trials", "--no-certificate")
    assert certificate["certified"]
    assert len(certificate["trials"]) == len(list(Path("trials").glob("*/*/result.json"))) == 6


@pytest.mark.long
def test_a_new_scenario_certifies_as_it_is():
    cli("scenario", "new", "demo")
    assert "demo is certified" in cli("scenario", "certify", "demo").stdout


@pytest.mark.long
def test_the_tutorial_certifies():
    """To share its lab, a site playbook runs after the tutorial's role, and one more check looks at both."""
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    files = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", tutorial, re.M | re.S))

    def write(folder, names):
        for name in names:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(files.pop(name))

    write(".", [name for name in files if name.startswith("team/")])
    cli("scenario", "new", "session-store", "--role", "team/roles/redis")
    Path("session-store/controls/started-by-hand.sh").unlink()
    write("session-store", list(files))
    scenario = Path("session-store")
    shutil.copytree(ROOT / "tests/data/site", scenario, dirs_exist_ok=True)
    edit(scenario, "  - name: node0\n", "  - name: node0\n    groups: [session-stores]\n")
    edit(scenario, "  roles: [redis]\n", "  roles: [redis]\n  playbook: site.yml\n")
    check = "{name: site, gate: immediate, test: 'site_checks.py::test_configured_and_sealed', scored: false}"
    edit(scenario, "checks:\n", f"checks:\n  - {check}\n")
    assert "warning" not in cli("scenario", "validate", scenario).stderr
    assert (
        "session-store is certified on container."
        in cli("scenario", "certify", ".", cwd="session-store").stdout
    )


def test_a_leak_on_a_node_stops_the_certification_before_any_gate(starter):
    fix = (starter / "solution/solve.sh").read_text()
    (starter / "edit.sh").write_text(
        'case $1 in inject) echo "# my-incident" >>/usr/bin/zcat; touch -r /usr/bin/gzip /usr/bin/zcat; esac'
    )
    copy = {"kind": "file", "node": "node0", "path": "/root/x", "content": fix}
    update(starter, backdrop=[copy, {"kind": "script", "node": "node0", "script": "edit.sh"}])
    (certificate,) = cli_json("scenario", "certify", starter, "--jobs=1", "--no-prefetch", expect=1)
    assert "/root/x is a copy of solve.sh" in problems(certificate)["noop"]
    assert "/usr/bin/zcat holds 'my-incident'" in problems(certificate)["noop"]
    assert (certificate["not_run"], list(Path(certificate["folder"]).glob("*/result.json"))) == (5, [])
    assert cli_json("lab", "list") == []
    assert cli_json("scenario", "list", starter)[0]["certification"] == "failed"


@pytest.mark.long
def test_each_flaw_of_a_grader_is_named(starter):
    (starter / "solution/untidy.sh").write_text('bash "$(dirname "$0")/solve.sh"; touch /junk\n')
    leaks = {"/etc/note": "see my-incident", "/root/x": (starter / "solution/solve.sh").read_text()}
    update(
        starter,
        backdrop=[{"kind": "file", "node": "node0", "path": p, "content": text} for p, text in leaks.items()],
        controls={"residue-left": {"fails": ["documents_intact"]}},
    )
    (certificate,) = cli_json("scenario", "certify", starter, "--keep-going", expect=1)
    found = problems(certificate)
    assert not certificate["certified"]
    assert found["oracle"] == ""
    assert "/etc/note holds 'my-incident'" in found["noop"]
    assert "/root/x is a copy of solve.sh" in found["noop"]
    assert "fails nothing_left_behind" in found["oracle:untidy"]
    assert "also fails nothing_left_behind" in found["control:residue-left"]
    assert "is not caught by documents_intact" in found["control:residue-left"]


@pytest.mark.long
def test_an_incident_that_heals_by_itself_is_refused(starter):
    (starter / "fault.sh").write_text(
        "case $1 in\n"
        "  inject) systemctl stop nginx; systemd-run --on-active=10 --timer-property=AccuracySec=1 "
        "systemctl start nginx ;;\n"
        "  is-active) ! systemctl -q is-active nginx ;;\n"
        "esac\n"
    )
    edit(starter, "settle_s: 3", "settle_s: 30")
    fault = {"kind": "script", "node": "node0", "script": "fault.sh"}
    update(starter, faults=[fault], controls={"residue-left": {"fails": ["nothing_left_behind"]}})
    (certificate,) = cli_json("scenario", "certify", starter, "--keep-going", expect=1)
    assert "heals by itself" in problems(certificate)["noop"]
    assert "doing nothing earns serves_clients" in problems(certificate)["noop"]
