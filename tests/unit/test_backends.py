"""How a backend is chosen, and what a third party's backend gets without an edit to infrabench."""

import json
from dataclasses import replace

import pytest

from infrabench import plugins
from infrabench.backends import health
from infrabench.backends.container.backend import ContainerBackend
from infrabench.backends.container.kind import container_kind
from infrabench.backends.libvirt import kvm
from infrabench.campaign import file
from infrabench.campaign.dask import worker_resources
from infrabench.core import paths
from infrabench.core.errors import HostError, InputError
from infrabench.lab import backend_selection, host
from infrabench.lab.backend_kind import BackendOptions, PreflightCheck
from infrabench.lab.journal import Cleanup, Journal
from infrabench.scenario.layout import Layout
from infrabench.trial.loader import load

ANY = load(paths.SCENARIOS / "hello-world")
KERNEL = replace(ANY, needs=frozenset({"kernel"}))
PREFERS_VMS = replace(ANY, layout=Layout("vm", prefers_vms=True))
DOCKER = replace(ANY, needs=frozenset({"container-image"}), layout=Layout("docker"))
EMULATED = "using emulated libvirt VMs, with deadlines 10 times as long: no KVM"
ASKS = "this task asks for VMs; --backend container is quicker, if it needs no kernel of its own"


class Derived(ContainerBackend):
    name = "derived"


DERIVED = container_kind(Derived)


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    """Returns what the machine lacks: programs, or "kvm"."""
    lacks = set()
    monkeypatch.delenv("INFRABENCH_SLOWNESS", raising=False)
    monkeypatch.setattr(host, "which", lambda program: None if program in lacks else f"/bin/{program}")
    monkeypatch.setattr(kvm, "obstacle", lambda note: "no KVM" if "kvm" in lacks else "")
    return lacks


@pytest.fixture
def install(monkeypatch):
    names, load = plugins.names, plugins.load

    def install(kind):
        monkeypatch.setattr(
            plugins, "names", lambda group: names(group) + ["derived"] * (group == "backends")
        )
        monkeypatch.setattr(
            plugins, "load", lambda group, name: kind if name == "derived" else load(group, name)
        )

    return install


def choose(name, scenario=ANY):
    notes = []
    return backend_selection.choose(BackendOptions(name), scenario, notes.append).name, notes


@pytest.mark.parametrize(
    ("scenario", "lacks", "name", "notes"),
    [
        (ANY, "", "libvirt", ["using the libvirt backend: KVM boots a guest"]),
        (ANY, "kvm", "container", ["using the container backend: no KVM"]),
        (ANY, "libvirtd", "container", ["using the container backend: libvirt is not installed"]),
        (KERNEL, "kvm", "libvirt", [EMULATED]),
        (PREFERS_VMS, "kvm", "libvirt", [ASKS, EMULATED]),
        (DOCKER, "", "container", []),
    ],
)
def test_auto_chooses_and_says_why_whatever_else_is_installed(scenario, lacks, name, notes, machine, install):
    install(DERIVED)
    machine.add(lacks)
    assert choose("auto", scenario) == (name, notes)


@pytest.mark.parametrize(("lacks", "name"), [("podman", "container"), ("libvirtd", "libvirt")])
def test_auto_names_the_backend_that_cannot_run(lacks, name, machine):
    machine.add(lacks)
    with pytest.raises(HostError, match=f"^the {name} backend cannot run here: {lacks}: not found; install"):
        choose("auto", KERNEL)


def test_a_plugin_is_chosen_by_name_and_refused_what_it_does_not_provide(install):
    install(DERIVED)
    assert choose("Derived") == ("derived", [])
    assert backend_selection.able(DOCKER) == ["container", "derived"]
    with pytest.raises(InputError, match=r"needs kernel, which the derived .* use --backend libvirt"):
        choose("derived", KERNEL)


def test_a_need_that_only_a_plugin_meets_leads_to_that_plugin(install):
    scenario = replace(ANY, needs=frozenset({"infiniband"}))
    with pytest.raises(InputError, match="no installed backend provides infiniband"):
        choose("auto", scenario)
    install(replace(DERIVED, provides=scenario.needs))
    with pytest.raises(InputError, match=r"needs infiniband, .* use --backend derived"):
        choose("auto", scenario)


@pytest.mark.parametrize(
    ("kind", "problem"),
    [
        (Derived, "is not a BackendKind"),
        (container_kind(ContainerBackend), "calls itself 'container'"),
        (replace(DERIVED, node_type="host"), "has no `plan` method"),
    ],
)
def test_a_faulty_plugin_is_refused(kind, problem, install):
    install(kind)
    with pytest.raises(HostError, match=problem):
        choose("derived")


def test_a_campaign_file_may_name_any_installed_backend(install, tmp_path):
    path = tmp_path / "nightly.yaml"
    path.write_text("scenarios: [hello-world]\nagents: [oracle]\nbackend: derived\n")
    with pytest.raises(InputError, match=r"nightly\.yaml:3.*backend: there is no 'derived'"):
        file.compose([str(path)], [], {})
    install(DERIVED)
    assert file.compose([str(path)], [], {}) == file.compose([str(path)], [], {"backend": "derived"})


def test_doctor_and_workers_follow_a_plugins_preflight(install):
    for ok, line in {
        True: ("fpga", "seen"),
        False: ("derived", "absent, so there are no derived labs"),
    }.items():
        install(
            replace(
                DERIVED, preflight=lambda ok=ok: [PreflightCheck("fpga", ok, "seen")], worker_resource="x"
            )
        )
        assert line in [(check.subject, check.detail.partition(":")[0]) for check in health.examine()]
        assert worker_resources.of_this_machine(4, 8000, False, print).get("x") == (4 if ok else None)
    assert worker_resources.special_need(ANY, "derived") == "x"


def test_a_journal_entry_is_undone_by_the_backend_that_knows_its_kind(install, tmp_path):
    journal, undone = Journal(tmp_path / "journal.jsonl", "0123456789"), []
    journal.path.write_text(json.dumps({"kind": "bucket", "name": "ib-0123456789"}) + "\n")
    install("a faulty plugin")
    with pytest.raises(HostError, match="bucket ib-0123456789: no installed backend knows this kind"):
        journal.undo()
    install(replace(DERIVED, cleanup=Cleanup({"bucket": undone.append})))
    assert (journal.undo(), undone) == ([], ["ib-0123456789"])
