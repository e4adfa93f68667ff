"""However a command ends, nothing of its lab stays."""

import os
import signal
import subprocess
import uuid
from contextlib import contextmanager

import pytest
from lab_support import await_phase, traces
from support import cli, cli_json, in_ci, started, update

from infrabench.core.wait import wait_until
from infrabench.lab import processes

PHASES = [
    "provision",
    "baseline",
    "inject",
    "confirm",
    "agent",
    "immediate",
    "live",
    "decommission",
    "durability",
    "teardown",
]


def await_line(run, words):
    assert any(words in line for line in run.stderr), f"it never said {words!r}"


def with_own_role(folder, step):
    """A role that no cache has seen, so that it must be built."""
    tasks = folder / "roles/own/tasks"
    tasks.mkdir(parents=True)
    (tasks / f"{step}.yml").write_text(
        f"- name: Begin {uuid.uuid4()}\n  ansible.builtin.shell: echo begun >>/steps\n"
        "- name: Take a while\n  ansible.builtin.shell: sleep 3; echo ended >>/steps\n"
    )
    update(folder, stack={"roles": ["nginx", "own"]})


@pytest.fixture
def own_caches(home):
    """Only the base image is shared, so what these tests build goes away with them."""
    cli("run", "hello-world", "--agent=oracle", "--out=warm-up")
    base = (home / "cache/base").resolve()
    (home / "cache").unlink()
    (home / "cache").mkdir()
    (home / "cache/base").symlink_to(base)


@pytest.mark.parametrize("phase", in_ci(PHASES, "provision", "durability"))
def test_ctrl_c_tears_down(phase, home):
    with started("run", "hello-world", "--agent=oracle") as run:
        lab = await_phase(phase)
        for _ in range(2):  # to the whole group, as a terminal sends it
            os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=120)[1]
    assert run.returncode == (0 if phase == "teardown" else 130), said
    assert "Traceback" not in said
    assert traces(lab) == []
    assert list((home / "labs").iterdir()) == []


@pytest.mark.parametrize("phase", in_ci(PHASES, "agent", "teardown"))
def test_lab_clean_reaps_after_sigkill(phase, home):
    with started("run", "hello-world", "--agent=oracle") as run:
        lab = await_phase(phase)
        run.kill()
    assert cli_json("lab", "clean")["spared"] == []
    assert traces(lab) == []
    assert list((home / "labs").iterdir()) == []


@pytest.mark.parametrize("resource", ["namespace", "mount", "container"])
def test_lab_clean_reaps_a_resource_caught_half_made(resource, home):
    with started("scenario", "up", "hello-world") as run:
        await_line(run, "prepare")
        journal = wait_until(lambda: next(home.glob("labs/*/journal.jsonl"), None), 60, "no lab", every=0.002)
        wait_until(lambda: f'"{resource}"' in journal.read_text(), 60, f"no {resource}", every=0.002)
        run.kill()
        processes.end(processes.tagged(journal.parent.name), "its helpers")
    cli("lab", "clean")
    assert traces(journal.parent.name) == []


def test_lab_clean_spares_a_running_trial_and_strangers():
    stranger = f"ib-{uuid.uuid4().hex[:10]}"
    subprocess.run(["ip", "netns", "add", stranger], check=True)
    try:
        with started("run", "hello-world", "--agent=oracle") as run:
            lab = await_phase("provision")
            assert cli_json("lab", "clean") == {"removed": [], "spared": [lab]}
            assert run.wait(timeout=120) == 0
        assert traces(stranger)
    finally:
        subprocess.run(["ip", "netns", "delete", stranger], check=True)


def test_a_kept_lab_whose_supervisor_died_is_an_orphan(hello):
    def supervisor(process):
        return b"infrabench.trial.supervisor" in (process / "cmdline").read_bytes() and ours(process)

    ours = processes.tagged(hello.id)
    processes.end(supervisor, "supervisors")
    wait_until(lambda: cli_json("lab", "list")[0]["state"] == "orphaned", 30, "still up")
    assert "lab clean" in cli("scenario", "verify", "hello-world", expect=3).stderr
    assert cli_json("lab", "clean")["removed"] == [hello.id]
    assert traces(hello.id) == []


@pytest.mark.parametrize("step", ["install", "configure"])
@pytest.mark.long
def test_a_half_built_image_or_snapshot_is_never_reused(starter, step, home, own_caches):
    with_own_role(starter, step)
    for stop in (signal.SIGINT, signal.SIGKILL):
        with started("scenario", "up", starter) as run:
            await_line(run, "Take a while")
            (lab,) = [path.name for path in (home / "labs").iterdir()]
            run.send_signal(stop)
            assert run.wait(timeout=120) == (130 if stop == signal.SIGINT else -stop)
        assert cli_json("lab", "clean")["removed"] == ([] if stop == signal.SIGINT else [lab])
        assert traces(lab) == []
    cli("scenario", "up", starter)
    assert cli("scenario", "ssh", starter, "--", "cat /steps").stdout == "begun\nended\n"


def test_a_killed_base_image_build_leaves_nothing(home):
    (home / "cache").unlink()
    with started("scenario", "up", "hello-world") as run:
        root = wait_until(lambda: next(home.glob("labs/*/product/root/etc"), None), 600, "no build")
        run.kill()
    lab = root.parents[2].name
    assert traces(lab)
    assert cli_json("lab", "clean")["removed"] == [lab]
    assert traces(lab) == []
    assert [path for path in (home / "cache/base").iterdir() if path.is_dir()] == []


@pytest.mark.long
def test_two_commands_build_one_image_once(starter, own_caches):
    with_own_role(starter, "install")
    words = ("run", starter, "--agent=oracle")
    with started(*words, "--seed=1") as one, started(*words, "--seed=2") as two:
        said = "".join(run.communicate(timeout=600)[1] for run in (one, two))
    assert (one.returncode, two.returncode) == (0, 0), said
    assert said.count("building the image") == 1
    assert "waiting for another command" in said


@contextmanager
def small_disk(folder, size):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


def test_a_full_home_is_a_clear_error(tmp_path, monkeypatch):
    with small_disk(tmp_path / "small", "20m") as home:
        monkeypatch.setenv("INFRABENCH_HOME", str(home))
        assert "the disk is full" in cli("scenario", "up", "hello-world", expect=3).stderr
        assert cli_json("lab", "list") == []


def test_a_disk_that_fills_during_a_trial_is_a_clear_error(tmp_path):
    with small_disk(tmp_path / "results", "2m") as out:
        with started("run", "hello-world", "--agent=oracle") as run:
            lab = await_phase("baseline")
            subprocess.run(["fallocate", "-l", "1M", out / "filler"], check=True)
            subprocess.run(["dd", "if=/dev/zero", f"of={out}/more", "count=8192"], capture_output=True)
            said = run.communicate(timeout=120)[1]
        assert run.returncode == 3
        assert f"the disk is full: {out}" in said.replace("full: results", f"full: {out}")
        assert "Traceback" not in said
        assert traces(lab) == []
