"""What a sandbox can reach. Every server is the test's own, in a namespace with no way out."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from agent_support import without_network
from package_support import local_server

from infrabench.agents import endpoints, sandbox_network
from infrabench.agents.sandbox_network import EgressRules
from infrabench.core.errors import InputError
from infrabench.lab.egress.proxy import Proxy
from infrabench.lab.egress.rules import Rules


@pytest.fixture(autouse=True)
def _no_proxy_of_the_machine(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in sandbox_network.PROXY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@contextmanager
def inside(*hosts, base_url=None, variables=None):
    """Yields a function that says whether curl gets a URL there, and the hosts that were sought."""
    told = {}
    allowed = (*endpoints.parse(hosts), *endpoints.of_model(base_url, {}))
    with sandbox_network.private(EgressRules.of(allowed, variables or {}), [], told.__setitem__) as network:
        for name, text in network.files.items():
            Path(name).write_text(text)
        script = (
            'for name in hosts resolv.conf; do mount --bind $name /etc/$name; done; exec curl -fsm 20 "$@"'
        )

        def gets(*words):
            argv = [*network.prefix, "unshare", "--mount", "sh", "-c", script, "sh", *words]
            environment = {"PATH": "/usr/bin:/bin", **network.variables}
            return subprocess.run(argv, env=environment, capture_output=True).returncode == 0

        yield gets, told


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_only_the_allowed_port_of_the_controller_answers(host):
    def work():
        with local_server() as allowed, local_server() as other:
            with inside(f"{host}:{allowed.server_port}") as (gets, told):
                assert gets(f"http://{host}:{allowed.server_port}/")
                assert not gets(f"http://{host}:{other.server_port}/")
                assert not gets(f"http://answers.invalid:{allowed.server_port}/")
            assert (len(allowed.seen), other.seen) == (1, [])
            assert told == {f"{host}:{allowed.server_port}": "", "answers.invalid": "--allow-host lacks it"}

    without_network(work)


def test_a_host_without_a_port_has_all_of_them():
    def work():
        subprocess.run(["ip", "address", "add", "192.0.2.7/32", "dev", "lo"], check=True)
        with local_server() as first, local_server() as second, local_server("192.0.2.7") as beside:
            with inside("127.0.0.1") as (gets, _):
                assert all(gets(f"http://127.0.0.1:{one.server_port}/") for one in (first, second))
                assert not gets(f"http://192.0.2.7:{beside.server_port}/")
            for host in ("192.0.2.7", f"192.0.2.7:{beside.server_port}"):
                with inside(host) as (gets, _):
                    assert gets(f"http://192.0.2.7:{beside.server_port}/")
                    assert not gets("--noproxy", "", f"http://127.0.0.1:{first.server_port}/")

    without_network(work)


def test_a_wildcard_does_not_open_the_controller():
    def work():
        with local_server() as server, inside("*") as (gets, told):
            assert not gets("--noproxy", "", f"http://localhost:{server.server_port}/")
            assert server.seen == []
            assert "not public" in told[f"localhost:{server.server_port}"]

    without_network(work)


class _Site(Rules):
    """A site's proxy, which alone knows where model.invalid is."""

    def refusal(self, host, port):
        return ""

    def may_dial(self, host, port, address):
        return True

    def upstream(self, scheme, host):
        return None


@pytest.mark.parametrize("given_to", ["the controller", "the agent"])
def test_a_models_api_is_reached_through_the_sites_proxy_and_nothing_else_is(given_to, monkeypatch):
    look_up, asked = socket.getaddrinfo, []

    def only_the_proxy_knows(host, *more, **options):
        return look_up("127.0.0.1" if host == "model.invalid" else host, *more, **options)

    def work():
        with local_server() as api, Proxy(("127.0.0.1", 0), lambda host, _: asked.append(host)) as site:
            site.apply(_Site())
            variables = {"https_proxy": "http://{}:{}".format(*site.address)}
            if given_to == "the controller":
                monkeypatch.setenv(*variables.popitem())
            own = f"model.invalid:{api.server_port}"
            with inside(base_url=f"https://{own}/v1", variables=variables) as (gets, _):
                assert gets(f"http://{own}/v1")  # the tunnel does not look at what it carries
                assert not gets("--proxy", "http://{}:{}".format(*site.address), f"http://{own}/")
            assert (asked, api.seen) == ([own], [("/v1", own)])

    monkeypatch.setattr(socket, "getaddrinfo", only_the_proxy_knows)
    without_network(work)


def test_a_plain_api_is_asked_of_the_sites_proxy_whose_login_stays_outside(monkeypatch):
    def work():
        with local_server() as site:
            monkeypatch.setenv("http_proxy", f"http://me:word@127.0.0.1:{site.server_port}")
            with inside(base_url="http://model.invalid:8000/v1") as (gets, told):
                assert gets("http://model.invalid:8000/v1")
                assert not gets("http://answers.invalid/")
            assert site.seen == [("http://model.invalid:8000/v1", "model.invalid:8000")]
            assert (site.login, told["answers.invalid:80"]) == ("Basic bWU6d29yZA==", "--allow-host lacks it")

    without_network(work)


@pytest.mark.parametrize(
    ("provider", "base_url", "variables", "expected"),
    [
        (None, None, "", ""),
        (
            None,
            None,
            "ANTHROPIC_API_KEY=k GEMINI_API_KEY=k",
            "api.anthropic.com:443 generativelanguage.googleapis.com:443",
        ),
        (None, None, "OPENAI_API_KEY=k OPENAI_BASE_URL=http://localhost:8000/v1", "localhost:8000"),
        (None, None, "OLLAMA_HOST=box.invalid", "box.invalid:11434"),
        (None, None, "AZURE_OPENAI_ENDPOINT=https://own.invalid/", "own.invalid:443"),
        (None, None, "GITHUB_API_KEY=k WIKI_URL=http://wiki.invalid OPENAI_MODEL=m", ""),
        (None, "http://[::1]:8000", "OPENAI_API_KEY=k", "[::1]:8000"),
        ("anthropic", None, "CLAUDE_CODE_OAUTH_TOKEN=k OPENAI_API_KEY=k", "api.anthropic.com:443"),
        ("google", None, "GEMINI_API_KEY=k GOOGLE_GEMINI_BASE_URL=https://own.invalid", "own.invalid:443"),
        (
            "anthropic",
            None,
            "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1",
            "bedrock-runtime.eu-west-1.amazonaws.com:443 bedrock.eu-west-1.amazonaws.com:443",
        ),
    ],
)
def test_the_models_api_follows_from_the_agents_options(provider, base_url, variables, expected):
    given = dict(word.split("=") for word in variables.split())
    assert list(map(str, endpoints.of_model(base_url, given, provider))) == expected.split()


@pytest.mark.parametrize(
    "text",
    ["", "https://a.invalid", "a.invalid:0", "a.invalid:70000", "a b", "[abc]", "a.*", "me:word@a.invalid"],
)
def test_what_is_no_host_is_refused(text):
    with pytest.raises(InputError, match="write HOST or HOST:PORT") as refusal:
        endpoints.parse([text])
    assert "word" not in str(refusal.value)
