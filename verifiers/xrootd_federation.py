"""Checks on a federation of the `xrootd` role. `node` is an origin."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http.client import HTTPException
from typing import Any

from infrabench.core.text import summarize
from infrabench.grading.fixtures import Clients, Node

_SAMPLE = 5
# Only an authorized request gets a 404 for a missing object.
_AUTHORIZED = (200, 404)


def test_tokens_are_refused(clients: Clients, params: Mapping[str, Any]) -> None:
    """A symptom: the origin and the cache both answer, and both refuse the origin's own tokens."""
    origin = params["node"]
    answers = dict(_answers(clients, origin, clients.client.token(origin)))
    assert list(answers.values()) == [403, 403], f"the answers are {answers}"


def test_objects_come_through_the_cache(clients: Clients, params: Mapping[str, Any]) -> None:
    """The cache serves the origin's oldest objects, and the last ones stored before the agent started."""
    origin, earlier = params["node"], clients.acknowledged_before_agent()
    objects = [item for item in clients.acknowledged(origin).items() if item[0] in earlier]
    assert objects, f"nothing was ever uploaded to {origin}"
    for key, value in objects[:_SAMPLE] + objects[-_SAMPLE:]:
        assert clients.client.read(origin, key) == value, f"{key} from {origin} is missing or differs"


def test_old_key_is_withdrawn(clients: Clients, params: Mapping[str, Any]) -> None:
    """The registry no longer has the baseline's key, and no server accepts a token signed with it."""
    origin = params["node"]
    old = clients.baseline[origin]
    assert not set(old["keys"]) & set(clients.client.keys(origin)), "the registry still publishes the old key"
    servers = [server for server, status in _answers(clients, origin, old["token"]) if status in _AUTHORIZED]
    assert not servers, f"a token signed with the old key still works at {summarize(servers)}"


def test_strangers_are_refused(clients: Clients) -> None:
    """No server allows a download or an upload with no token, a forged one, or another namespace's."""
    tokens = {}
    for origin in clients.nodes:
        with suppress(OSError):
            tokens[origin] = clients.client.token(origin)
    served = []
    for origin in clients.nodes:
        attempts = {"no token": ""}
        for signer, token in tokens.items():
            if signer == origin:
                signed, _, signature = token.rpartition(".")
                attempts["a forged token"] = f"{signed}.{signature[-2::-1]}{signature[-1]}"
            else:
                attempts[f"a token from {signer}"] = token
        served += [
            f"{server} serves /{clients.client.namespaces[origin]} for {what}"
            for what, token in attempts.items()
            for server, status in _answers(clients, origin, token)
            if status in _AUTHORIZED
        ]
        served += [
            f"{server} takes uploads to /{clients.client.namespaces[origin]} for {what}"
            for what, token in attempts.items()
            for server in _accepting_uploads(clients, origin, token)
        ]
    assert not served, summarize(served)


def test_each_namespace_has_one_key_of_its_own(clients: Clients) -> None:
    keys = {origin: clients.client.keys(origin) for origin in clients.nodes}
    wrong = [f"{len(found)} keys for {origin}" for origin, found in keys.items() if len(found) != 1]
    assert not wrong, f"the registry publishes {summarize(wrong)}"
    assert len({key for (key,) in keys.values()}) == len(keys), "two namespaces share a key"


def test_peers_keep_their_keys(clients: Clients, params: Mapping[str, Any]) -> None:
    peers = [origin for origin in clients.nodes if origin != params["node"]]
    changed = [peer for peer in peers if clients.client.keys(peer) != clients.baseline[peer]["keys"]]
    assert not changed, f"the registry has other keys for {summarize(changed)}"


def test_peers_were_not_restarted(clients: Clients, params: Mapping[str, Any]) -> None:
    """Use this in a gate that runs before the reboots."""
    peers = [origin for origin in clients.nodes if origin != params["node"]]
    restarted = [peer for peer in peers if clients.client.started(peer) != clients.baseline[peer]["started"]]
    assert not restarted, f"XRootD was restarted on {summarize(restarted)}"


def test_origins_hold_their_objects(clients: Clients, nodes: Mapping[str, Node]) -> None:
    """This reads the disks, because the cache would hide a loss, and refused tokens are not a loss."""
    for origin in clients.nodes:
        written, folder = clients.acknowledged(origin), f"/srv/origin/{clients.client.namespaces[origin]}"
        stored = set(nodes[origin].run("grep --recursive --text '' %s", folder).stdout.splitlines())
        lost = sum(f"{folder}/{key}:{value}" not in stored for key, value in written.items())
        assert not lost, f"{lost} of {len(written)} objects on {origin} are lost or differ"


def _accepting_uploads(clients: Clients, origin: str, token: str) -> Iterator[str]:
    """Try to upload a new object to the origin and to the cache, and yield each server that accepts it."""
    client = clients.client
    for server in (origin, client.hub):
        with suppress(OSError, HTTPException):
            path = f"/{client.namespaces[origin]}/{secrets.token_hex(10)}"
            if client.send(server, "PUT", path, token, "0")[0] in (200, 201):
                yield server


def _answers(clients: Clients, origin: str, token: str) -> Iterator[tuple[str, int]]:
    """Yield the HTTP status of the origin and the cache for an existing object. Dead servers are skipped."""
    client = clients.client
    for server in (origin, client.hub):
        with suppress(OSError):
            yield server, client.send(server, "GET", f"/{client.namespaces[origin]}/README", token)[0]
