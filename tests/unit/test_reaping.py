"""Only a lab whose owner has died is ever taken for an orphan."""

import io
import json
import threading
import zipfile
from contextlib import contextmanager

import pytest
from support import ROOT, cli_json

from infrabench.campaign import resume
from infrabench.campaign.dask import dispatch
from infrabench.core.errors import HostError
from infrabench.lab.lab import Lab, LabRecord, owned
from infrabench.trial import kept_labs

RECORD = LabRecord("scenario up", "container", "hello-world")


@pytest.fixture(autouse=True)
def empty_home(monkeypatch, tmp_path):
    monkeypatch.setenv("INFRABENCH_HOME", str(tmp_path / "home"))


@contextmanager
def kept_lab(record=RECORD):
    """This process stands in for its supervisor."""
    with owned(record) as lab:
        supervisor = Lab(lab.folder)
        supervisor.supervise()
        lab.keep()
    try:
        yield lab
    finally:
        supervisor.teardown()


def test_a_lab_is_not_claimed_during_its_teardown():
    claimed, over = [], threading.Event()

    def reap():
        while not over.is_set():
            claimed.extend(lab for lab in Lab.all() if lab.claim("orphaned"))

    reaper = threading.Thread(target=reap)
    reaper.start()
    try:
        for _ in range(5):
            with owned(RECORD) as lab:
                for number in range(300):
                    (lab.folder / f"node{number}").mkdir()
    finally:
        over.set()
        reaper.join()
    assert (claimed, Lab.all(), lab.state()) == ([], [], "gone")


DAMAGE = {
    "unknown key": lambda data: json.dumps(data | {"owner": "someone"}),
    "unknown option": lambda data: json.dumps(data | {"options": {"future": 1}}),
    "wrong types": lambda data: json.dumps(data | {"kept": None, "created": "today", "folder": 3}),
    "kept as a number": lambda data: json.dumps(data | {"kept": 0, "uses": [1], "\ud800": 1}),
    "cut short": lambda data: json.dumps(data)[:40],
    "empty": lambda data: "",
    "no object": lambda data: "[]",
    "no keys": lambda data: "{}",
    "deleted": lambda data: None,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_kept_lab_outlives_a_changed_record(damage, tmp_path):
    with kept_lab() as lab:
        path = lab.folder / "lab.json"
        text = DAMAGE[damage](json.loads(path.read_text()))
        path.unlink() if text is None else path.write_text(text)
        resume.reap(tmp_path, print, real_hosts=True)
        assert cli_json("lab", "clean") == {"removed": [], "spared": [lab.id]}
        assert lab.state() == "up"
        assert lab.record.package_options.stack is None
        assert kept_labs.find_lab("hello-world", lab.id).claim("up")


def test_keeping_a_lab_keeps_unknown_keys():
    with kept_lab() as lab:
        path = lab.folder / "lab.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"owner": "someone"}))
        assert lab.claim("up")
        lab.keep()
        assert json.loads(path.read_text())["owner"] == "someone"


def test_a_lab_that_never_got_its_record_is_reaped(tmp_path):
    (tmp_path / "home/labs/0123456789").mkdir(parents=True)
    resume.reap(tmp_path, print)
    assert Lab.all() == []


def test_a_lab_is_found_by_a_folder_that_is_named_like_a_file(tmp_path):
    ours, beside = (LabRecord("scenario up", "", "s", str(tmp_path / name)) for name in ("v1.toml", "other"))
    with kept_lab(ours) as lab, kept_lab(beside):
        assert [found.id for found in kept_labs.labs_of(ours.folder)] == [lab.id]


def archive_of(trial_id):
    result = json.loads((ROOT / "tests/data/results/0.1.0/fixed/result.json").read_text())
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("result.json", json.dumps(result | {"trial_id": trial_id}))
    return packed.getvalue()


def test_a_workers_trial_with_a_dot_in_its_name_is_stored(tmp_path):
    name = "acme-python3.11-upgrade_oracle_seed1_20260101T000000_0a1b"
    dispatch._store(archive_of(name), tmp_path)
    assert (tmp_path / name / "result.json").is_file()


@pytest.mark.parametrize("name", ["..", "../beside", "a/b", ".hidden"])
def test_a_workers_trial_stays_in_the_results_folder(name, tmp_path):
    with pytest.raises(HostError, match="no folder's name"):
        dispatch._store(archive_of(name), tmp_path / "out")
    assert list(tmp_path.rglob("result.json")) == []
