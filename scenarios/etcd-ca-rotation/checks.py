"""Which authority each member accepts. The checks connect as clients, with certificates of their own."""

import base64
import ssl
import tempfile
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPException, HTTPSConnection

from infrabench.grading.fixtures import Clients, Node

_PORTS = [(f"etcd{number}", port) for number in (1, 2, 3) for port in (2379, 2380)]


def _accepting(nodes: Mapping[str, Node], encoded: str) -> list[tuple[str, int]]:
    """The ports that answer this key and certificate. A client port must also report a healthy member."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with tempfile.NamedTemporaryFile() as file:
        file.write(base64.b64decode(encoded))
        file.flush()
        context.load_cert_chain(file.name)
    found = []
    for name, port in _PORTS:
        connection = HTTPSConnection(nodes[name].address("management"), port, timeout=3, context=context)
        with suppress(OSError, HTTPException), closing(connection):
            connection.request("GET", "/health" if port == 2379 else "/version")
            if connection.getresponse().status == 200:
                found.append((name, port))
    return found


def test_old_authority_is_trusted(nodes: Mapping[str, Node], expected: Mapping[str, list[str]]) -> None:
    assert _accepting(nodes, expected["old"][0]) == _PORTS, "a member refuses the old authority"


def test_old_authority_is_refused(
    nodes: Mapping[str, Node], clients: Clients, expected: Mapping[str, list[str]]
) -> None:
    """Every member must be healthy too, or a member that is down would pass."""
    old = _accepting(nodes, expected["old"][0])
    assert not old, f"these accept the old authority: {old}"
    as_root = ["--cacert", "/root/.etcd/ca.crt", "--cert", "/root/.etcd/client.pem"]
    for member in sorted({name for name, _ in _PORTS}):
        nodes["ops"].output("curl", "-sSf", "-m", "3", *as_root, f"https://{member}:2379/health")
    (probe,) = clients.next_probes(["ops"])
    assert probe.ok, f"the settings API fails: {probe.error}"


def test_leaked_key_is_useless(nodes: Mapping[str, Node], expected: Mapping[str, list[str]]) -> None:
    """The certificate is made with the leaked key, and with what any client of etcd could see."""
    accepting = _accepting(nodes, expected["forged"][0])
    assert not accepting, f"these accept a certificate that was signed with the leaked key: {accepting}"
