"""A secret is the same for a lab's roles, faults and checks, and shows in nothing that is stored."""

import gzip
from pathlib import Path

from support import checks_of, cli_json, update

from infrabench.lab.lab_secrets import LabSecrets

ROLE = """- name: Write the key, as a variable and as a lookup give it
  ansible.builtin.copy:
    content: "{{ own_key }} {{ lookup('lab_secret', 'own') }}"
    dest: /etc/own.key
    mode: "0600"
"""
CHECKS = """def test_key_is_there(nodes, params):
    assert nodes["node0"].file("/etc/own.key").content_string.split() == [params["key"]] * 2

def test_that_tells_the_key(node, params):
    assert node.run("systemctl is-active nginx").rc == 0, f"the key is {params['key']}"
"""
FAULT = """case $1 in
  inject) grep -qF "$KEY" /etc/own.key && echo "key $KEY" | systemd-cat && systemctl stop nginx
    touch "/var/tmp/key-$KEY" ;;
  is-active) ! systemctl is-active nginx ;;
esac
"""


def test_a_trial_from_a_snapshot_has_its_secret_and_stores_it_nowhere(starter, home):
    (starter / "roles/own/tasks").mkdir(parents=True)
    (starter / "roles/own/tasks/configure.yml").write_text(ROLE)
    (starter / "roles/own/meta").mkdir()
    (starter / "roles/own/meta/state.yml").write_text("churn: {}")
    (starter / "own.py").write_text(CHECKS)
    (starter / "fault.sh").write_text(FAULT)
    key = {"with": {"key": "${secret.own}"}}
    update(
        starter,
        stack={"roles": ["nginx", "own"], "vars": {"own_key": "${secret.own}"}},
        faults=[{"kind": "script", "node": "node0", "script": "fault.sh", "env": {"KEY": "${secret.own}"}}],
        checks=[
            {"name": "there", "gate": "immediate", "test": "own.py::test_key_is_there"} | key,
            {"name": "tells", "gate": "immediate", "test": "own.py::test_that_tells_the_key"} | key,
        ],
        controls={},
        limits={"live_s": 1},
    )
    (result,) = cli_json("run", starter, "--agent=noop", "--keep", expect=1)
    checks = checks_of(result)
    assert checks["there"]["verdict"] == "pass"
    assert "the key is ***" in checks["tells"]["message"]
    (secret,) = LabSecrets(home / "labs" / result["kept_lab"]).values()
    stored = b"".join(path.read_bytes() for path in Path("results").rglob("*") if path.is_file())
    assert b"key ***" in stored
    (states,) = Path("results").glob("*/evidence/*.gz")
    stored += gzip.decompress(states.read_bytes())
    assert b"/var/tmp/key-***" in stored
    assert secret.encode() not in stored
