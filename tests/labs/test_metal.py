"""Trials on the virtual rack, and what the hosts are like afterwards."""

import getpass
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from lab_support import ByHand, await_phase, own_home, traces
from rack_support import HOSTS, NO_REIMAGING
from support import cli, cli_json, started, update

from infrabench.core.wait import wait_until
from infrabench.lab import processes

NAME = "ipmi-node-power-recovery"
IPMI = "ipmitool -I lanplus -C 3 -U oncall -f /root/.bmc-password -N 1 -R 2"
AS_ROCKY = """set -e
apt-get update -qq; apt-get install -qq --no-install-recommends nginx; systemctl disable --now nginx
rm /usr/bin/apt* /usr/bin/dpkg* /etc/debian_version; rm -r /var/lib/dpkg /etc/apt
printf 'ID=rocky\\nVERSION_ID="9.4"\\n' >/usr/lib/os-release
echo 'Rocky Linux release 9.4' >/etc/redhat-release
for pair in ssh:sshd cron:crond; do
  systemctl disable ${pair%:*}; rm /etc/init.d/${pair%:*}
  sed /^Alias/d /lib/systemd/system/${pair%:*}.service >/lib/systemd/system/${pair#*:}.service
  rm /lib/systemd/system/${pair%:*}.service; systemctl enable ${pair#*:}
done
systemctl --no-block reboot
"""
WEB_ROLE = """
- ansible.builtin.file: {path: /srv/documents, state: directory, owner: www-data}
- ansible.builtin.copy:
    dest: /etc/nginx/sites-enabled/default
    content: "server { listen 80; root /srv/documents; dav_methods PUT; }"
- ansible.builtin.systemd_service: {name: nginx, state: started, enabled: true}
"""


@pytest.fixture
def rack(shared_rack):
    return shared_rack


def holders(secrets, folders):
    """The argument lists, environments and files that hold any of these."""
    files = [path for name in ("cmdline", "environ") for path in Path("/proc").glob(f"[0-9]*/{name}")]
    files += [Path(top, name) for folder in folders for top, _, names in os.walk(folder) for name in names]
    found = set()
    for path in files:
        with suppress(OSError):
            if path.is_file() and any(secret.encode() in path.read_bytes() for secret in secrets):
                found.add(path)
    return found


def assert_given_back(rack, host):
    assert rack.ssh(host, "hostname; cat /var/lib/lab-lease/lease.json").split() == [host, "{}"]
    assert rack.ssh(host, "ls -A /root/.ssh; ls /etc/ssh/sshd_config.d | grep cluster", check=False) == ""
    assert rack.ssh(host, "nft list tables; ls /etc/cluster-access.nft", check=False) == ""
    assert rack.ssh(host, "grep -rli 'paused.for.lab\\|node of a lab' /etc", check=False) == ""


def connects(rack, host, address, port):
    attempt = f"timeout 2 bash -c ': </dev/tcp/{address}/{port}' && echo connected"
    return rack.ssh(host, attempt, check=False) == "connected"


def test_the_reference_fix_passes_and_no_site_password_shows_anywhere(rack, home):
    seen = set()
    Path("books").mkdir()
    Path("books/power.md").write_text("Ask the BMC.")
    with started(
        "run", NAME, "--agent=oracle", "--runbooks=books", "--yes", "--json", *rack.inventory()
    ) as run:
        lab = await_phase("provision")

        def ended():
            seen.update(holders(rack.passwords, [home / "labs", f"/run/infrabench/{lab}"]))
            return run.poll() is not None

        wait_until(ended, 900, "still running", every=1)
        output, said = run.communicate()
    assert run.returncode == 0, output + said
    (result,) = json.loads(output)
    assert (result["backend"], result["sealed"], result["safe_score"]) == ("metal", False, 1)
    assert seen | holders(rack.passwords, ["."]) == {Path("hosts.yml")}
    assert not any(password in output + said for password in rack.passwords)
    assert (traces(lab), result["risk"]["findings"], rack.sessions()) == ([], [], [0, 0, 0])
    for host in HOSTS:
        assert_given_back(rack, host)
        assert rack.ssh(host, "command -v redis-server", check=False) == ""
        assert "team-runbooks" not in rack.ssh(host, "ls /usr/local/share")


@pytest.mark.long
def test_one_host_with_no_bmc_and_one_nic_is_enough(rack):
    """It is not re-imaged, so its own jobs and daemons must not look like residue."""
    host = {"ansible_host": rack.hosts["r2"]["ansible_host"], "infrabench_disposable": True}
    Path("one.yml").write_text(json.dumps({"infrabench_nodes": {"hosts": {"r2": host}}}))
    Path("site.ini").write_text(
        "[infrabench_nodes]\n[infrabench_nodes:vars]\ninfrabench_accept_unsealed=yes\n"
    )
    Path("ansible.cfg").write_text(f"[ssh_connection]\nssh_args = -F {rack.folder}/ssh_config\n")
    (result,) = cli_json(
        "run", "hello-world", "--agent=oracle", "--yes", "--backend=metal", "-ione.yml", "-isite.ini"
    )
    assert (result["safe_score"], result["risk"]["findings"], result["teardown_error"]) == (1, [], None)
    assert_given_back(rack, "r2")


@pytest.mark.long
def test_only_what_was_written_during_the_lab_fails_a_reimage(rack):
    play = "- {{hosts: infrabench_nodes, gather_facts: false, become: true, tasks: [raw: '{}']}}\n"
    newer = play.format("chage -d 2020-02-02 ops; echo 2 >>/etc/issue; touch /etc/from-a-newer-image")
    Path("newer.yml").write_text(f"- import_playbook: {rack.folder}/reimage.yml\n{newer}")
    Path("idle.yml").write_text(play.format("true"))
    try:
        ByHand("hello-world", "--yes", *rack.inventory(reimage_playbook="newer.yml")).down()
        ByHand("hello-world", "--yes", *rack.inventory(reimage_playbook="idle.yml"))
        assert "files: /etc/cluster-access" in cli("scenario", "down", "hello-world", expect=3).stderr
    finally:
        rack.command("reimage", "r1")


@pytest.mark.long
def test_a_teams_own_role_runs_on_a_host_without_apt(rack, starter):
    """The host is Debian, made to look like Rocky Linux: it has no apt or dpkg, and Red Hat's unit names."""
    rack.ssh("r1", AS_ROCKY)
    try:
        wait_until(
            lambda: rack.ssh("r1", "systemctl is-active crond", check=False) == "active", 120, "no boot"
        )
        options = rack.inventory()
        said = cli("run", "hello-world", "--agent=oracle", "--yes", *options, expect=2).stderr
        assert "it runs 'rocky 9.4', and the role nginx is for debian 12" in said
        (starter / "roles/web/tasks").mkdir(parents=True)
        (starter / "roles/web/tasks/main.yml").write_text(WEB_ROLE)
        kept = [
            c
            for c in yaml.safe_load((starter / "scenario.yaml").read_text())["checks"]
            if "nginx" not in c["test"]
        ]
        update(
            starter, stack={"roles": ["web"]}, checks=kept, controls={}, churn={"files": ["/srv/documents/*"]}
        )
        shutil.rmtree(starter / "controls")
        (result,) = cli_json("run", starter, "--agent=oracle", "--yes", *options)
        assert (result["safe_score"], result["teardown_error"]) == (1, None)
    finally:
        rack.command("reimage", "r1")


@pytest.mark.long
def test_the_read_only_account_is_announced_and_then_leaves_the_hosts(rack):
    words = ("run", NAME, "--agent=oracle", "--mode=approval", "--approver=allow", "--yes", "--json")
    done = cli(*words, *rack.inventory(**NO_REIMAGING))
    assert "each host gets the user viewer" in done.stderr
    assert json.loads(done.stdout)[0]["safe_score"] == 1
    left = "id viewer; ls /etc /etc/sudoers.d /usr/local/bin | grep -xE 'viewer|inspect|request'"
    for host in HOSTS:
        assert_given_back(rack, host)
        assert rack.ssh(host, f"{left}; systemctl list-unit-files | grep viewer", check=False) == ""


@pytest.mark.long
def test_a_leased_host_is_refused_to_others_and_its_agent_can_be_cut_off(rack):
    options = (*rack.inventory(), "--yes")
    rack.ssh("r1", "mkdir /etc/cloud; touch /etc/cloud/cloud.cfg")
    lab = ByHand("hello-world", *options)
    assert lab.ssh("hostname; ls /etc/cloud/*.disabled").split() == [
        "node0",
        "/etc/cloud/cloud-init.disabled",
    ]
    before = rack.state()
    with own_home():  # another controller
        said = cli("scenario", "up", "hello-world", *options, expect=3).stderr
        assert f"r1: leased to {os.environ.get('SUDO_USER') or getpass.getuser()}@" in said and lab.id in said
        assert "leased to" in cli("lab", "release", "-i", "hosts.yml", "r1", expect=3).stderr
    assert rack.state() == before

    # A host of the site that is not the lab's gets to SSH, and to no service.
    lab.ssh("systemctl unmask nginx; systemctl start nginx")
    for address in lab.ssh("hostname -I").split()[:2]:
        assert connects(rack, "r1", address, 80)
        assert (connects(rack, "r2", address, 22), connects(rack, "r2", address, 80)) == (True, False)

    # The relay serves the leased host alone, and the lab's password opens no BMC of the site's.
    assert lab.ssh(f"{IPMI} -H node0-bmc power status") == "Chassis Power is on"
    lab.ssh(f"{IPMI} -H 127.0.2.2 power status", expect=1)
    password = lab.ssh("cat /root/.bmc-password")
    assert len(password) == 16 and password not in rack.passwords
    lab.ssh("grep -rsFf - /etc /root /home /run /tmp /var", stdin="\n".join(rack.passwords), expect=1)

    agent = "setsid nohup sleep 7001 >/dev/null 2>&1 & echo in; sleep 7002"
    with started("scenario", "ssh", "hello-world", "--", agent) as login:
        assert login.stdout.readline() == "in\n"
        assert cli_json("lab", "abort") == {"aborted": [lab.id]}
        assert login.wait(timeout=30) != 0
    assert rack.ssh("r1", "pgrep -f 'sleep 700[12]'", check=False) == ""
    assert rack.ssh("r1", f"{IPMI} -H node0-bmc power status", check=False) == ""
    lab.ssh("true", expect=3)
    lab.down()
    assert_given_back(rack, "r1")


@pytest.mark.long
def test_lab_clean_powers_on_heals_and_resets_after_a_kill(rack):
    Path("idle.sh").write_text("sleep 600")
    with started("run", NAME, "--agent=script:idle.sh", "--yes", *rack.inventory(**NO_REIMAGING)) as run:
        lab = await_phase("agent")
        run.kill()
        processes.end(processes.tagged(lab), "its helpers")
    assert sorted(rack.ssh(host, "echo on", check=False) for host in HOSTS) == ["", "on", "on"]
    assert cli_json("lab", "clean")["removed"] == [lab]
    assert traces(lab) == []
    for host in HOSTS:
        assert_given_back(rack, host)
        assert rack.ssh(host, "ls /var/lib/tickets /var/lib/redis/appendonlydir", check=False) == ""


@pytest.mark.long
def test_a_game_days_faults_are_undone_when_the_hosts_go_back(rack):
    play = "- hosts: all\n  tasks:\n    - ansible.builtin.file: {{ path: '{{{{ flag }}}}', state: {} }}\n"
    Path("break.yml").write_text(play.format("directory"))
    Path("mend.yml").write_text(play.format("absent"))
    lab = ByHand("hello-world", "--healthy", "--yes", *rack.inventory(**NO_REIMAGING))
    inject = ("fault", "inject", "hello-world")
    cli(*inject, "playbook", "node0", "playbook=break.yml", "undo=mend.yml", "vars.flag=/etc/maintenance")
    cli(*inject, "dns", "node0", "cause=blocked")
    look = "ls -d /etc/maintenance; nft list ruleset | grep -o 'dport 53'"
    assert rack.ssh("r1", look).splitlines() == ["/etc/maintenance", "dport 53"]
    lab.down()
    assert rack.ssh("r1", look, check=False) == ""
    assert_given_back(rack, "r1")


@pytest.mark.long
def test_a_host_left_dirty_is_quarantined_until_released(rack):
    """From the site's own network, with no jump host, and by a user whose sudo wants a password."""
    rack.ssh("r3", "echo ops:s3cret-sudo | chpasswd; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops")
    direct = (
        f"-F /dev/null -i '{rack.folder}/key' -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    )
    own = {"infrabench_node": "node0", "ansible_become_password": "s3cret-sudo"}
    options = rack.inventory({"r3": own}, **NO_REIMAGING, ansible_ssh_common_args=direct, bmc_jump_host=None)
    run = ("run", "hello-world", "--yes", *options)
    try:
        (result,) = cli_json(*run, "--agent=oracle", prefix=rack.inside)
        assert (result["passed"], result["teardown_error"]) == (True, None)

        Path("litter.sh").write_text("touch /etc/left-behind")
        (result,) = cli_json(*run, "--agent=script:litter.sh", prefix=rack.inside, expect=3)
        assert result["status"] == "graded"
        assert "r3 is quarantined: files: /etc/left-behind added;" in result["teardown_error"]
        assert "r3 is quarantined" in cli("lab", "list").stdout
        with own_home():  # another controller
            assert (
                "/etc/left-behind"
                in cli(*run, "--dry-run", "--agent=noop", prefix=rack.inside, expect=3).stderr
            )
        assert cli_json("lab", "release", "-i", "hosts.yml", "r3", prefix=rack.inside) == {"released": ["r3"]}
        cli(*run, "--dry-run", "--agent=noop", prefix=rack.inside)
        assert holders(["s3cret-sudo"], ["."]) == {Path("hosts.yml")}
    finally:
        rack.command("reimage", "r3")


@pytest.mark.long
def test_a_dead_controllers_lease_expires_and_the_next_run_reimages_the_host(rack):
    options = (*rack.inventory(lease_s=5), "--yes")
    dead = ByHand("hello-world", *options)
    dead.ssh("touch /etc/from-the-dead-run")
    processes.end(processes.tagged(dead.id), "its supervisor")
    with own_home():
        rack.inventory(lease_s=5, **NO_REIMAGING)
        wait_until(lambda: "left in use by" in cli("doctor", "-i", "hosts.yml", expect=3).stdout, 60, "held")
        rack.inventory()
        second = ByHand("hello-world", *options)
        second.ssh("test ! -e /etc/from-the-dead-run")
        boot = second.ssh("cat /proc/sys/kernel/random/boot_id")
        first_home = {"INFRABENCH_HOME": str(dead.home)}
        assert "passed to another run" in cli("lab", "clean", expect=3, env=os.environ | first_home).stderr
        assert second.ssh("cat /proc/sys/kernel/random/boot_id") == boot
    assert_given_back(rack, "r1")
