"""The keys of a third party's fault and device, and what validation imports."""

import enum
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from pydantic import BaseModel, Field, field_validator
from support import update

from infrabench import plugins
from infrabench.core.errors import HostError, InputError
from infrabench.faults.active import ActiveFaults
from infrabench.faults.fault import Fault
from infrabench.lab.ansible import inventory_of
from infrabench.lab.device import Device
from infrabench.lab.lab import Lab
from infrabench.scenario import typed_fault
from infrabench.trial.loader import load, validate


class Side(enum.StrEnum):
    FRONT = "front"
    REAR = "rear"


class Ramp(BaseModel):
    seconds: int = 1


class FanStop(Fault):
    """Stops a fan."""

    side: Side = Side.FRONT
    rpm: int = Field(0, multiple_of=100)
    slots: list[int] = Field(default_factory=list)
    ramp: Ramp | None = None
    password: str = Field("", repr=False)

    @field_validator("rpm")
    @classmethod
    def _is_slow(cls, rpm):
        if rpm > 900:
            raise ValueError("that is a healthy fan; use at most 900")
        return rpm

    def problems(self, node):
        if "fans" not in node.devices:
            yield "node", "it has no fans; add some"

    def needs(self, node):
        return {"kernel"}

    def inject(self, target):
        target.devices["fans"][self.side] = self.rpm

    def is_active(self, target):
        return self.side in target.devices["fans"]

    def heal(self, target):
        del target.devices["fans"][self.side]


class Fans(Device):
    count: int = Field(2, le=4)


@pytest.fixture
def scenario(starter, monkeypatch):
    """Returns a function that writes one fan-stop fault. `broken` is a plugin that is no fault."""
    added = {("faults", "fan-stop"): FanStop, ("faults", "broken"): print, ("devices", "fans"): Fans}
    names, load = plugins.names, plugins.load
    monkeypatch.setattr(plugins, "names", lambda group: names(group) + [n for g, n in added if g == group])
    monkeypatch.setattr(plugins, "load", lambda group, name: added.get((group, name)) or load(group, name))

    def write(fans=None, **keys):
        nodes = [{"name": "node0"}, {"name": "node1", "Fans": fans or {}}, {"name": "node2"}]
        faults = [{"kind": "Fan-Stop", "node": "node1"} | keys]
        update(starter, nodes=nodes, faults=faults, variants={"n": {"choice": [300]}})
        return starter

    return write


def test_a_plugins_fault_takes_variants_and_any_case_and_is_injected_and_healed(scenario, tmp_path):
    loaded = validate(
        scenario(SIDE="Rear", rpm="${n}", slots=["${n}"], ramp={"seconds": "${n}"}, password="x")
    )
    settings = {"side": "rear", "rpm": 300, "slots": [300], "ramp": {"seconds": 300}}
    assert "kernel" in loaded.needs
    fans = {}
    faults = ActiveFaults(Lab(tmp_path), loaded, None, {"node1": None}, {"node1": {"fans": fans}})
    faults.inject(loaded.faults[0])
    assert fans == {Side.REAR: 300}
    assert [(row["settings"], row["active"]) for row in faults.describe({"node1"})] == [(settings, True)]
    faults.heal()
    assert fans == {}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"side": "raer"}, r"faults\[0\].side: 'raer' is not allowed; did you mean 'rear'"),
        ({"rpm": 150}, r"faults\[0\].rpm: 150 is not allowed; its multipleOf must be 100"),
        ({"rpm": 1000}, r"faults\[0\].rpm: that is a healthy fan; use at most 900"),
        ({"rpms": 100}, r"faults\[0\].rpms: unknown key; did you mean 'rpm'"),
        ({"node": "node2"}, r"faults\[0\].node: it has no fans"),
        ({"fans": {"count": 5}}, r"nodes\[1\].fans.count: 5 is not allowed; use at most 4"),
    ],
)
def test_a_wrong_key_of_a_plugin_names_the_line_and_the_remedy(scenario, keys, message):
    with pytest.raises(InputError, match=rf"scenario.yaml:\d\d+: {message}"):
        load(scenario(**keys))


def test_a_plugins_fault_can_be_typed(scenario):
    (spec,) = typed_fault.parse("fan-stop", "node1", ["slots=1,2", "ramp.seconds=5"], load(scenario()).nodes)
    assert (spec.params["slots"], spec.params["ramp"]) == ([1, 2], {"seconds": 5})


def test_a_plugin_of_the_wrong_type_is_refused(scenario):
    with pytest.raises(HostError, match=r"'broken' in infrabench.faults has the wrong type"):
        load(scenario(kind="broken"))


def test_every_node_has_each_devices_ansible_variable(scenario):
    hosts = {name: MagicMock() for name in ("node0", "node1")}
    inventory = SimpleNamespace(hosts=hosts, key="key", known_hosts="known")
    made = inventory_of(inventory, load(scenario()).nodes)["all"]["hosts"]
    assert [(host["node_fans"], host["node_gpus"]) for host in made.values()] == [
        ({}, {}),
        ({"count": 2}, {}),
    ]


def test_the_schemas_of_the_bundled_plugins_import_nothing_slow():
    argv = [sys.executable, "-X", "importtime", "-m", "infrabench", "scenario", "schema"]
    lines = subprocess.run(argv, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "infrabench.faults.node_fault" in imported
    assert not imported & {"paramiko", "cryptography", "pytest", "ansible_runner"}
