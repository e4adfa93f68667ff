"""Pruning never pulls the ground from under a lab, or from under another entry."""

import os
from pathlib import Path

from lab_support import ByHand
from support import cli, cli_json

from infrabench.lab import cache
from infrabench.lab.lab import LabRecord, owned


def names(*words):
    return [entry["name"] for entry in cli_json("cache", *words)]


def test_a_labs_entries_are_listed_and_spared():
    lab = ByHand("hello-world")
    held = [entry for entry in cli_json("cache", "list") if entry["labs"] == [lab.id]]
    base, image, snapshot = (entry["about"] for entry in held)
    assert (base, image) == ("Debian bookworm", "nginx")
    assert snapshot.endswith(" on container")  # named after whichever copy of hello-world built it
    assert held[0]["megabytes"] > 100
    assert not {entry["name"] for entry in held} & set(names("prune", "--all", "--dry-run"))


def test_pruning_goes_by_age_and_keeps_what_a_newer_entry_needs(home):
    (home / "cache").unlink()

    def entry(kind, key, days, *needs):
        def build(lab, product):
            (product / "data").write_text(key)

        path = cache.obtain(kind, key, LabRecord("image"), build, print, key, needs)
        then = path.stat().st_mtime - days * 86400
        os.utime(path.with_suffix(".json"), (then, then))
        return path

    base = entry("base", "old", 40)
    needed, stale = entry("images", "needed", 40, base), entry("images", "stale", 20, base)
    entry("snapshots", "fresh", 1, needed)
    entry("snapshots", "stale", 20, stale)
    assert names("prune", "--older-than=30") == []
    assert names("prune", "--dry-run") == names("prune") == ["images/stale", "snapshots/stale"]
    assert names("list") == ["base/old", "images/needed", "snapshots/fresh"]
    with owned(LabRecord("image")):  # a build, which may stand on anything
        assert names("prune", "--all") == []
    with owned(LabRecord("trial", uses=["images/needed"])):
        assert names("prune", "--all") == ["snapshots/fresh"]
    assert "Freed" in cli("cache", "prune", "--all").stdout
    assert list(Path(home, "cache").glob("*/*")) == []
