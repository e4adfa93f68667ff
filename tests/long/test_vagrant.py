"""A real `vagrant up`. Its VM has systemd and cgroup v2, as most users' hosts do."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT

from infrabench.backends.container.backend import ContainerBackend
from infrabench.core import paths
from infrabench.core.wait import wait_until
from infrabench.lab import debian
from infrabench.scenario import catalog
from infrabench.trial import snapshot
from infrabench.trial.loader import load

pytestmark = pytest.mark.long

HERE = Path(__file__).parent
NAME = "ipmi-node-power-recovery"


@pytest.fixture(scope="module")
def vagrant(tmp_path_factory):
    """Runs Vagrant beside a libvirtd of its own, with no route out."""
    folder = tmp_path_factory.mktemp("vagrant")
    namespaces = ("--net", "--mount", "--pid")
    argv = [
        "unshare",
        *namespaces,
        "--fork",
        "--kill-child",
        "--mount-proc",
        HERE / "sealed-libvirtd",
        folder,
    ]
    with subprocess.Popen(argv) as keeper:
        children = Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children")

        def run(*words, expect=0, stdin="", **variables):
            own = {"VAGRANT_HOME": folder / "home", "VAGRANT_DOTFILE_PATH": folder / "dot", "BOX": "local"}
            own |= {"HOME": folder, "PATH": os.defpath + ":/usr/sbin", "VAGRANT_CHECKPOINT_DISABLE": "1"}
            done = subprocess.run(
                [
                    "nsenter",
                    f"--target={init}",
                    *namespaces,
                    "env",
                    "-C",
                    ROOT / "vagrant",
                    "vagrant",
                    *words,
                ],
                env={name: str(value) for name, value in (own | variables).items()},
                input=stdin,
                capture_output=True,
                text=True,
                timeout=3600,
            )
            assert done.returncode == expect, done.stdout + done.stderr
            return done.stderr if expect else done.stdout

        try:
            init = wait_until(lambda: children.read_text().strip(), 30, "no namespace")
            wait_until(Path(f"/proc/{init}/root/run/libvirt/libvirt-sock").exists, 60, "no libvirtd")
            yield run
        finally:
            keeper.kill()
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"SCENARIO": "helo"}, "or one of: cassandra-cords-propagation, "),
        ({"SEED": "1; reboot"}, "give a whole number"),
        ({"TRIAL": "/nonexistent"}, "name a trial's folder"),
        ({"TRIAL": ROOT / "README.md"}, "not a trial's result"),
        ({"TRIAL": ROOT / "README.md", "SEED": "2"}, "has its own"),
    ],
)
def test_bad_variables_start_nothing(vagrant, variables, remedy):
    assert remedy in vagrant("up", expect=2, **variables)
    assert "not created" in vagrant("status")


def test_the_vm_is_sized_for_the_nodes_of_every_bundled_scenario():
    folders = catalog.bundled()
    program = 'ARGV.each { |name| puts Infrabench::Incident.new("SCENARIO" => name).memory_mb }'
    sizes = subprocess.check_output(["ruby", "-r", ROOT / "vagrant/incident.rb", "-e", program, *folders])
    assert dict(zip(folders, map(int, sizes.split()), strict=True)) == {
        name: 1536 + sum(node.memory_mb for node in load(folder, 1).nodes) for name, folder in folders.items()
    }


def test_vagrant_up_gives_an_incident_that_the_reference_fix_passes(vagrant, tmp_path, home):
    boot_source = snapshot.prepare(load(paths.SCENARIOS / NAME, 1), ContainerBackend(), print)
    entries = [debian.base_image(print), boot_source.image, boot_source.snapshot]
    subprocess.run([HERE / "build-box", tmp_path, *entries], check=True)
    vagrant("box", "add", "--name=local", tmp_path / "local.box")
    (tmp_path / "local.box").unlink()

    vagrant("up", "--provider=libvirt", "--no-destroy-on-error", SCENARIO=NAME, SEED=2)
    greeting = vagrant("ssh", "--", "-tt", stdin="exit\n")
    assert load(paths.SCENARIOS / NAME, 2).brief.splitlines()[0] in greeting
    assert f"sudo infrabench scenario ssh {NAME}" in greeting
    assert vagrant("ssh", "--", "cat /proc/1/comm; stat -fc %T /sys/fs/cgroup").split() == [
        "systemd",
        "cgroup2fs",
    ]
    assert "already up" in vagrant("provision")

    fix = (paths.SCENARIOS / NAME / "solution/solve.sh").read_text()
    vagrant("ssh", "--", f"sudo infrabench scenario ssh {NAME} -- 'bash -c \"$(cat)\"'", stdin=fix)
    result = json.loads(vagrant("ssh", "--", f"sudo infrabench scenario verify {NAME} --json"))
    assert (result["backend"], result["passed"], result["safe_score"]) == ("container", True, 1)

    stored = {
        "scenario": NAME,
        "scenario_digest": "",
        "seed": 3,
        "variant": load(paths.SCENARIOS / NAME, 3).variant,
    }
    (tmp_path / "result.json").write_text(json.dumps(stored))
    assert "is up, with seed 3" in vagrant("provision", TRIAL=tmp_path)
    vagrant("destroy", "--force")
    assert "not created" in vagrant("status")
