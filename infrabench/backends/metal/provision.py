"""Turning an inventory's hosts into leased nodes that have the stack installed."""

from collections.abc import Mapping
from typing import Any

from infrabench.backends import images
from infrabench.backends.metal import adoption, firewall, lease, preflight, reimage
from infrabench.backends.metal.ansible_inventory import Server
from infrabench.backends.metal.reservations import Reservation, ReservedHost
from infrabench.backends.metal.variables import Source
from infrabench.core.errors import HostError, InputError
from infrabench.core.wait import parallel_map
from infrabench.lab import ansible, node_state
from infrabench.lab.inventory import Inventory
from infrabench.lab.lab import Lab
from infrabench.results.events import Note
from infrabench.scenario.model import Scenario, Stack


def reserve(lab: Lab, source: Source, servers: Mapping[str, Server], scenario: Scenario, note: Note) -> None:
    disks = {node.name: list(servers[node.name].spare_disks[: len(node.disks)]) for node in scenario.nodes}
    hosts = {
        n: ReservedHost(s.name, s.login.address, s.power.bmc.address, disks[n]) for n, s in servers.items()
    }
    reservation = Reservation(lab, source, hosts)
    reservation.save()
    note(f"leasing {', '.join(server.name for server in servers.values())}")
    _lease(reservation, servers, note)
    try:  # check again under the lease: hours may have passed since the command began
        known = preflight.require(source, servers, scenario, lab.id)
    except InputError as error:
        raise HostError(str(error)) from None
    nodes = {
        node.name: adoption.describe(scenario, at, servers[node.name], known[node.name])
        for at, node in enumerate(scenario.nodes)
    }
    adoption.make_inventory(reservation, nodes, known)

    def adopt(node: str) -> None:
        if servers[node].reimage_playbook:
            _record(reservation, node, servers[node])
        reservation.mark(node, "touched")
        lease.hold(servers[node], lab.id, touched=True)
        adoption.adopt(reservation, node, servers[node])

    with lease.renewed(servers.values(), lab.id):
        parallel_map(adopt, servers)
        tools = images.internal_stack("toolbox", nodes=tuple(servers))
        run_step(reservation, servers, tools, "install", scenario, note)
        firewall.install(reservation, servers, known)  # before any package starts its service
        run_step(reservation, servers, scenario.stack, "install", scenario, note)
        reservation.mark("all", "installed")
        # Packages start their services. This is the state that the stack's reset will return to.
        run_step(reservation, servers, scenario.stack, "reset", scenario, note)
        parallel_map(
            lambda n: _record(reservation, n, servers[n]),
            [n for n, s in servers.items() if not s.reimage_playbook],
        )


def run_step(
    reservation: Reservation,
    servers: Mapping[str, Server],
    stack: Stack,
    step: str,
    scenario: Scenario,
    note: Note,
) -> None:
    """Run a step on `servers`, from the controller's network, where a role's downloads work."""
    ansible_inventory = inventory_of(reservation, servers, scenario)
    ansible.run_step(
        reservation.lab, ansible_inventory, stack, step, scenario.limits.step_s, note, limit=list(servers)
    )


def inventory_of(
    reservation: Reservation, servers: Mapping[str, Server], scenario: Scenario
) -> dict[str, Any]:
    proxies = {node: server.login.proxy(reservation.lab.private / "jump") for node, server in servers.items()}
    needed = {node: proxy for node, proxy in proxies.items() if proxy}
    return ansible.inventory_of(Inventory.read(reservation.folder), scenario.nodes, needed)


def _lease(reservation: Reservation, servers: Mapping[str, Server], note: Note) -> None:
    abandoned = {}
    # All controllers lease in the same order, so that one of two competing runs gets all the hosts.
    for node, server in sorted(servers.items(), key=lambda item: item[1].power.bmc.address):
        before = lease.hold(server, reservation.lab.id, take_over=bool(server.reimage_playbook))
        if obstacle := before.obstacle(server):
            raise HostError(f"{server.name}: {obstacle}")
        if before.state == "abandoned":
            reservation.mark(node, "touched")
            abandoned[node] = server
    if abandoned:
        note(f"re-imaging {', '.join(s.name for s in abandoned.values())}, which a dead run left in use")
        others = [server for node, server in servers.items() if node not in abandoned]
        reimage.run(reservation.lab, reservation.source, abandoned.values())
        for server in (*abandoned.values(), *others):  # re-imaging removed a lease, and the others have aged
            if obstacle := lease.hold(server, reservation.lab.id).obstacle(server):
                raise HostError(f"{server.name}: {obstacle}")


def _record(reservation: Reservation, node: str, server: Server) -> None:
    node_state.take(server.login, (), None).save(node_state.path_in(reservation.folder, "clean", node))
