"""An author's way from a role that fails to a graded trial, with a role that declares no churn."""

import uuid

import pytest
from support import checks_of, cli, cli_json, edit, regraded, update

CONFIGURE = "roles/counter/tasks/configure.yml"
# nginx counts its starts, in a file for each.
ROLE = """
- name: Count the starts
  ansible.builtin.shell:
    creates: /var/lib/counter
    cmd: |
      mkdir /var/lib/counter /etc/systemd/system/nginx.service.d  # {}
      printf '[Service]\\nExecStartPre=sh -c "cd /var/lib/counter; touch start.$(ls | wc -l)"\\n' \\
        >/etc/systemd/system/nginx.service.d/count.conf
      systemctl daemon-reload
- name: Finish
  ansible.builtin.command: /bin/false
"""


@pytest.fixture
def failing(starter):
    (starter / CONFIGURE).parent.mkdir(parents=True)
    (starter / CONFIGURE).write_text(ROLE.format(uuid.uuid4()))
    update(starter, stack={"roles": ["nginx", "counter"]})
    return starter


def test_a_failed_role_leaves_a_lab_that_converges_and_is_never_graded(failing):
    said = cli("run", failing, "--agent=oracle", "--retries=2", expect=3).stdout
    (lab,) = cli_json("lab", "list")
    assert "'Finish' on node0" in said and "infrabench scenario converge ./my-incident" in said
    assert (lab["state"], lab["failed"]) == ("up", True)
    cli("scenario", "ssh", failing, "--", "test -d /var/lib/counter")
    edit(failing, "/bin/false", "/bin/true", CONFIGURE)
    done = cli_json("scenario", "converge", failing)
    assert (done["healthy"], done["changed"]) == (True, ["counter: Finish on node0"])
    assert "no baseline" in cli("scenario", "verify", failing, expect=2).stderr
    assert cli_json("scenario", "down", failing) == {"removed": [lab["id"]]}


@pytest.mark.long
def test_the_next_attempt_replaces_the_lab_and_learns_the_churn(failing, tmp_path):
    cli("run", failing, "--agent=oracle", "--attempts=2", "--jobs=1", "--no-prefetch", expect=3)
    assert cli_json("lab", "list") == []
    cli("scenario", "up", failing, expect=3)
    edit(failing, "/bin/false", "/bin/true", CONFIGURE)
    (result,) = cli_json("run", failing, "--agent=oracle")
    assert cli_json("lab", "list") == []
    assert result["safe_score"] == regraded(result)["safe_score"] == 1
    assert '- "/var/lib/counter/start.+([0-9])"' in cli("scenario", "churn", failing).stdout

    stray = tmp_path / "stray.sh"
    stray.write_text("systemctl unmask nginx; systemctl enable --now nginx; touch /var/lib/counter/start.old")
    (result,) = cli_json("run", failing, f"--agent=script:{stray}", expect=1)
    assert checks_of(result)["nothing_left_behind"]["message"].endswith("/var/lib/counter/start.old added")

    cli("scenario", "up", failing)
    cli("fault", "heal", failing, "--all")
    assert cli_json("scenario", "converge", failing)["healthy"]
    edit(failing, "/bin/true", "systemctl stop nginx", CONFIGURE)
    assert "clients are not served" in cli("scenario", "converge", failing, expect=1).stdout
    assert "no baseline" in cli("scenario", "verify", failing, expect=2).stderr
    edit(failing, "memory_mb: 256", "memory_mb: 300")
    assert "`nodes` has changed" in cli("scenario", "converge", failing, expect=2).stderr
