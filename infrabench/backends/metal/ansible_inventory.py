"""Parsing the hosts of an inventory. No error message here shows a value that could be secret."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from infrabench import plugins
from infrabench.backends.metal import variables
from infrabench.backends.metal.login import Login
from infrabench.backends.metal.variables import GROUP, Source
from infrabench.core.credentials import mask
from infrabench.core.errors import InputError
from infrabench.core.host_names import find_node
from infrabench.lab.bmc.client import PORTS, Bmc, BmcPower
from infrabench.scenario.model import Scenario

_VARIABLES = (
    *("infrabench_disposable", "infrabench_accept_unsealed", "infrabench_accept_packages"),
    "infrabench_node",
    *(f"infrabench_simulate_{name}" for name in plugins.names("devices")),
    *("bmc_address", "bmc_port", "bmc_protocol", "bmc_username", "bmc_password", "bmc_jump_host"),
    *("bmc_certificate_sha256", "bmc_ca_file", "bmc_system", "bmc_timeout_s", "bmc_interval_s"),
    *("boot_timeout_s", "lease_s", "cluster_nic", "spare_disks", "reimage_playbook", "reimage_may_change"),
)
# A blank value for one of these would fall back to a default, or to another machine's name.
_NEVER_BLANK = (
    *("ansible_host", "ansible_ssh_host", "ansible_port", "ansible_ssh_port", "bmc_port", "bmc_protocol"),
    *("bmc_timeout_s", "bmc_interval_s", "boot_timeout_s", "lease_s"),
)
# Null turns off the group's value for one host. Empty text is a mistake: it comes from an unset variable.
_NULL_OR_SET = (
    *("infrabench_node", "reimage_playbook", "bmc_jump_host"),
    *("bmc_certificate_sha256", "bmc_ca_file", "bmc_system"),
)


@dataclass(frozen=True)
class Server:
    name: str
    login: Login
    power: BmcPower
    cluster_nic: str
    spare_disks: tuple[str, ...]
    boot_s: float
    lease_s: float
    disposable: bool
    accepts_unsealed: bool
    accepts_packages: bool
    # The devices that may be simulated on it, even if it has real ones.
    simulates: tuple[str, ...]
    # The node that this host must become, or "" if the inventory does not say.
    node: str
    reimage_playbook: str
    reimage_may_change: tuple[str, ...]

    def reached_by(self, prefix: tuple[str, ...]) -> "Server":
        """Return a copy that runs its commands with `prefix`, which leaves the caller's namespace."""
        power = replace(self.power, prefix=prefix)
        return replace(self, login=replace(self.login, prefix=prefix), power=power)

    def hide_secrets(self, text: str) -> str:
        return mask(text, filter(None, (self.power.bmc.password, self.login.sudo_password)))


def read(source: Source) -> dict[str, Server]:
    found = variables.read(source, _VARIABLES)
    return {name: _server(_Variables(source, name, values), set(found)) for name, values in found.items()}


def assign(source: Source, servers: Mapping[str, Server], scenario: Scenario) -> dict[str, Server]:
    """Give each node a host: first the hosts that name a node, then the rest in the inventory's order."""
    pinned: dict[str, Server] = {}
    names = [node.name for node in scenario.nodes]
    for server in servers.values():
        name = server.node and (find_node(server.node, names) or server.node)
        if name and pinned.setdefault(name, server) is not server:
            both = f"{pinned[name].name} and {server.name}"
            raise InputError(
                f"{source.inventory}: infrabench_node: {both} are both {server.node}; change one"
            )
    free = [server for server in servers.values() if not server.node]
    if len(free) < len(open_nodes := [node.name for node in scenario.nodes if node.name not in pinned]):
        raise InputError(
            f"{source.inventory}: {scenario.name} has {len(scenario.nodes)} nodes, and no host is left for "
            f"{open_nodes[len(free)]}; add one to the group {GROUP}"
        )
    if scenario.layout.numbers:  # the entry node need not have the first number
        open_nodes.sort(key=scenario.layout.numbers.__getitem__)
    pinned |= dict(zip(open_nodes, free, strict=False))
    return {node.name: pinned[node.name] for node in scenario.nodes}


@dataclass(frozen=True)
class _Variables:
    source: Source
    host: str
    values: Mapping[str, Any]

    def error(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.source.inventory}: {self.host}: {name}: {problem}")

    def text(self, *names: str, default: str | None = "") -> str:
        """Return the first of these variables that is set. With a default of None, one must be set."""
        for name in names:
            if isinstance(value := self.values.get(name), list | dict | bool):
                raise self.error(name, "not text; put it in quotes")
            if value not in (None, ""):
                return str(value)
        if default is None:
            raise self.error(names[0], "unset, or it uses an unset variable; set it")
        return default

    def word(self, name: str, default: str | None = "") -> str:
        return self.text(name, default=default).strip()

    def flag(self, name: str) -> bool:
        word = str(self.values.get(name) or "false").strip().lower()
        if word not in ("true", "yes", "1", "on", "false", "no", "0", "off"):
            raise self.error(name, "write true or false")
        return word in ("true", "yes", "1", "on")

    def number(self, name: str, default: float, low: float, high: float) -> float:
        try:
            if low <= (number := float(self.text(name, default=str(default)))) <= high:
                return number
        except ValueError:
            pass
        raise self.error(name, f"write a number from {low:g} to {high:g}")

    def words(self, name: str) -> tuple[str, ...]:
        value = self.values.get(name) or []
        value = value.replace(",", " ").split() if isinstance(value, str) else value
        if not isinstance(value, list) or not all(
            isinstance(item, str) and item[:1] == "/" for item in value
        ):
            raise self.error(name, "write a list of absolute paths")
        return tuple(dict.fromkeys(value))

    def file(self, name: str) -> str:
        """Return the path of an existing file. A relative path starts at the inventory's folder."""
        if not (text := self.word(name)):
            return ""
        path = Path(self.values["inventory_dir"], Path(text).expanduser())
        if not path.is_file():
            raise self.error(name, f"{path}: no such file; check the path")
        return str(path)


def _server(settings: _Variables, group: set[str]) -> Server:
    for blank in settings.values["blank"]:
        if blank in _NEVER_BLANK or (settings.values[blank] == "" and blank in _NULL_OR_SET):
            raise settings.error(blank, "it has no value; set it, or remove it")
    jump: tuple[str, ...] = ()
    if name := settings.word("bmc_jump_host"):
        if settings.values["jump"] is None:
            raise settings.error(
                "bmc_jump_host", f"{name[:80]!r} is not in the inventory; add it, outside {GROUP}"
            )
        if name in group:
            raise settings.error("bmc_jump_host", f"an agent gets root on {name}; use a host outside {GROUP}")
        jump = tuple(
            _login(replace(settings, host=name, values={**settings.values, **settings.values["jump"]})).ssh()
        )
    if (node := settings.word("infrabench_node").lower()) and not re.fullmatch(r"[\w.-]{1,64}", node):
        raise settings.error(
            "infrabench_node", "write the name of one of the scenario's nodes, such as node0"
        )
    return Server(
        name=settings.host,
        login=_login(settings),
        power=BmcPower(settings.host, _bmc(settings), jump),
        cluster_nic=settings.word("cluster_nic", None),
        spare_disks=settings.words("spare_disks"),
        boot_s=settings.number("boot_timeout_s", 600, 1, 86400),
        lease_s=settings.number("lease_s", 900, 5, 86400),
        disposable=settings.flag("infrabench_disposable"),
        accepts_unsealed=settings.flag("infrabench_accept_unsealed"),
        accepts_packages=settings.flag("infrabench_accept_packages"),
        simulates=tuple(
            name for name in plugins.names("devices") if settings.flag(f"infrabench_simulate_{name}")
        ),
        node=node,
        reimage_playbook=settings.file("reimage_playbook"),
        reimage_may_change=settings.words("reimage_may_change"),
    )


def _login(settings: _Variables) -> Login:
    if settings.word("ansible_connection", "ssh").rpartition(".")[2] not in (
        "ssh",
        "smart",
        "paramiko",
        "paramiko_ssh",
    ):
        raise settings.error(
            "ansible_connection", "only ssh will do, and never the controller itself; remove it"
        )
    try:
        options = [
            word
            for name in ("common", "extra")
            for word in shlex.split(settings.text(f"ansible_ssh_{name}_args"))
        ]
    except ValueError as error:
        raise settings.error("ansible_ssh_common_args", f"{error}; balance its quotes") from None
    if key := settings.text("ansible_ssh_private_key_file", "ansible_private_key_file", "default_key"):
        options += ["-i", str(Path(key).expanduser())]
    if port := settings.text("ansible_port", "ansible_ssh_port"):
        options += ["-p", port]
    if user := settings.text("ansible_user", "ansible_ssh_user", "default_user"):
        options += ["-l", user]
    address = settings.text("ansible_host", "ansible_ssh_host", default=settings.host)
    sudo_password = settings.text("ansible_become_password", "ansible_become_pass")
    return Login(settings.host, address, tuple(options), str(settings.source.cwd), sudo_password)


def _bmc(settings: _Variables) -> Bmc:
    if (protocol := settings.word("bmc_protocol", "ipmi").lower()) not in PORTS:
        raise settings.error("bmc_protocol", "write ipmi or redfish")
    pin = re.sub(r"^sha256( fingerprint)?[:=]|[: ]", "", settings.word("bmc_certificate_sha256").lower())
    if pin and not re.fullmatch(r"[0-9a-f]{64}", pin):
        raise settings.error(
            "bmc_certificate_sha256", "write the 64 hex digits of the certificate's fingerprint"
        )
    authorities = Path(path).read_text("utf-8", "replace") if (path := settings.file("bmc_ca_file")) else ""
    certificates = re.findall(r"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n?", authorities)
    if path and not certificates:
        raise settings.error("bmc_ca_file", f"{path} holds no certificate; save it as PEM")
    return Bmc(
        address=settings.word("bmc_address", None),
        username=settings.text("bmc_username", default=None),
        password=settings.text("bmc_password", default=None),
        protocol=protocol,
        port=int(settings.number("bmc_port", PORTS[protocol], 1, 65535)),
        certificate_sha256=pin,
        authorities="\n".join(certificates),
        system=settings.word("bmc_system"),
        call_s=settings.number("bmc_timeout_s", Bmc.call_s, 1, 600),
        interval_s=settings.number("bmc_interval_s", Bmc.interval_s, 0.1, 60),
    )
