import http.client
import socket

import pytest
from package_support import local_server

from infrabench.lab.egress.proxy import Proxy
from infrabench.lab.egress.rules import Rules


@pytest.fixture
def server():
    with local_server() as server:
        yield server


@pytest.fixture
def proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Proxy(("127.0.0.1", 0), lambda *_: None) as proxy:
        yield proxy


def fetch(proxy, port, host="127.0.0.1", tunnel=False, **request):
    link = http.client.HTTPConnection(*proxy.address, timeout=20)
    if tunnel:
        link.set_tunnel(host, port)
    link.request(request.pop("method", "GET"), "/a?b" if tunnel else f"http://{host}:{port}/a?b", **request)
    return link.getresponse()


@pytest.mark.parametrize("tunnel", [False, True])
def test_a_host_that_both_allow_is_reached(proxy, server, tunnel):
    proxy.apply(Rules(["127.0.0.0/8"], [f"127.0.0.1:{server.server_port}"]))
    assert (
        fetch(proxy, server.server_port, tunnel=tunnel, method="POST", body=b"x" * 200_000).read()
        == b"200000"
    )
    assert server.seen == [("/a?b", f"127.0.0.1:{server.server_port}")]


@pytest.mark.parametrize(
    ("rules", "host"),
    [
        (Rules(), "127.0.0.1"),
        (Rules(["*"], []), "127.0.0.1"),
        (Rules(["other.invalid"], ["127.0.0.1"]), "127.0.0.1"),
        (Rules(["*"], ["127.0.0.1:1"]), "127.0.0.1"),
        (Rules(["127.0.0.1"], ["*"]), "127.0.0.1"),
        (Rules(["*"], ["*"]), "localhost"),
        (Rules(["*"], ["*"], private=True), "127.0.0.1"),
        (Rules(["*"], ["localhost"], never=["localhost"]), "localhost"),
    ],
)
def test_any_other_is_refused(proxy, server, rules, host):
    proxy.apply(rules)
    assert fetch(proxy, server.server_port, host).status == 403
    with pytest.raises(OSError, match="403"):
        fetch(proxy, server.server_port, host, tunnel=True)
    assert server.seen == []


@pytest.mark.parametrize(
    ("address", "allowed"),
    [
        ("10.1.2.3", False),
        ("169.254.0.1", False),
        ("::ffff:127.0.0.1", False),
        ("::1", False),
        ("1.2.3.4", True),
    ],
)
def test_a_wildcard_opens_public_addresses_only(address, allowed):
    assert Rules(["*"], ["*", "*.example"]).may_dial("a.example", 80, address) == allowed


def test_a_domain_covers_its_own_names_only():
    rules = Rules(["*.a.example"], ["*"])
    assert [bool(rules.refusal(host, 80)) for host in ("x.a.example", "xa.example", "a.example.b")] == [
        0,
        1,
        1,
    ]


def test_a_request_cannot_name_another_site_or_bring_a_second_one(proxy, server):
    proxy.apply(Rules(["*"], ["127.0.0.1"]))
    own = f"127.0.0.1:{server.server_port}"
    with socket.create_connection(proxy.address, 20) as link:
        link.sendall(f"GET http://{own}/1 HTTP/1.1\r\nHost: other\r\n\r\nGET /2 HTTP/1.1\r\n\r\n".encode())
        assert link.makefile("rb").read().count(b"HTTP/1.1 200") == 1
    assert server.seen == [("/1", own)]


def test_a_tunnel_ends_with_its_phase(proxy, server):
    proxy.apply(Rules(["*"], ["127.0.0.1"]))
    with socket.create_connection(proxy.address, 20) as link:
        link.sendall(f"CONNECT 127.0.0.1:{server.server_port} HTTP/1.1\r\n\r\n".encode())
        assert b" 200 " in link.recv(100)
        proxy.apply(Rules())
        assert link.recv(100) == b""


def test_the_controllers_own_proxy_is_used_and_its_login_stays_ours(proxy, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://user:secret@127.0.0.1:{server.server_port}")
    proxy.apply(Rules(["*"], ["localhost"]))
    assert fetch(proxy, 1, "localhost").status == 200
    assert (server.seen, server.login) == (
        [("http://localhost:1/a?b", "localhost:1")],
        "Basic dXNlcjpzZWNyZXQ=",
    )
