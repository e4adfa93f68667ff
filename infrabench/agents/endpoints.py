"""The hosts that a sandbox may reach: its model's API, and those of `--allow-host`."""

import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from infrabench.core.errors import InputError

_WRITTEN = re.compile(
    r"(?P<host>\*|(?:\*\.)?\w[\w-]{0,62}(?:\.\w[\w-]{0,62}){0,20}|\[[0-9a-f:.]{2,45}\])\.?(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)
# Each provider's API, by the word that its variables begin with.
_APIS = {
    "anthropic": "api.anthropic.com",
    "openai": "api.openai.com",
    "google": "generativelanguage.googleapis.com",
    "openrouter": "openrouter.ai",
    "mistral": "api.mistral.ai",
    "groq": "api.groq.com",
    "deepseek": "api.deepseek.com",
    "xai": "api.x.ai",
    "together": "api.together.xyz",
    "fireworks": "api.fireworks.ai",
    "cerebras": "api.cerebras.ai",
    "cohere": "api.cohere.com",
    "opencode": "opencode.ai",
}
_ALIASES = {"claude": "anthropic", "codex": "openai", "gemini": "google", "togetherai": "together"}
_SERVERS = ("azure", "ollama", "vllm", "litellm", "llm", "model", "aws_endpoint_url_bedrock_runtime")
_KEY = re.compile(r"([a-z]+)_(?:generative_ai_|ai_|code_)?(?:api_key|auth_token|oauth_token)")
_ADDRESS = re.compile(r"(?:.+_)?(?:url|base|endpoint|host)")
_OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Endpoint:
    # A name, an address, `*.DOMAIN` or `*`.
    host: str
    # None stands for every port.
    port: int | None = None
    # Whether it speaks HTTP without TLS, which a site's proxy does not tunnel.
    plain: bool = False

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def is_pattern(self) -> bool:
        return self.host.startswith("*")

    @property
    def address(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
        try:
            return ipaddress.ip_address(self.host)
        except ValueError:
            return None

    @property
    def is_loopback(self) -> bool:
        address = self.address
        return self.host == "localhost" or bool(address and (address.is_loopback or address.is_unspecified))

    def covers(self, host: str, port: int) -> bool:
        named = host.endswith(self.host[1:]) if self.is_pattern else host == self.host
        return named and self.port in (None, port)


def parse(words: Sequence[str]) -> tuple[Endpoint, ...]:
    """Parse the values of `--allow-host`. The result is sorted, because their order does not matter."""
    return tuple(sorted({_parsed(part.strip()) for word in words for part in word.split(",")}, key=str))


def _parsed(text: str) -> Endpoint:
    if match := _WRITTEN.fullmatch(text.lower()):
        port = int(match["port"]) if match["port"] else None
        endpoint = Endpoint(match["host"].strip("[]"), port, plain=port == 80)
        if (port is None or 0 < port < 1 << 16) and (endpoint.address or "[" not in text):
            return endpoint
    raise InputError(
        f"--allow-host: cannot use {text.rpartition('@')[2][:80]!r}; "
        "write HOST or HOST:PORT, as in pypi.org, 127.0.0.1:8000, [::1]:8000 or *.example.org"
    )


def of_url(url: str, usual_port: int | None = None) -> Endpoint | None:
    try:
        parts = urlsplit(url.strip() if "://" in url else f"http://{url.strip()}")
        plain = parts.scheme != "https"
        port = parts.port or ("://" not in url and usual_port) or (80 if plain else 443)
    except ValueError:
        return None
    host = (parts.hostname or "").rstrip(".")
    return Endpoint(host, port, plain) if re.fullmatch(r"[\w.:-]+", host, re.ASCII) else None


def of_model(
    base_url: str | None, variables: Mapping[str, str], provider: str | None = None
) -> tuple[Endpoint, ...]:
    """The URLs that the user has set, and the usual API of each provider that has none.

    Without a `provider`, those whose keys are among the variables count.
    """
    values = {name.lower(): value for name, value in variables.items() if value}
    urls = {name: value for name, value in values.items() if _names_an_api(name)}
    found = [of_url(url, _OLLAMA_PORT if "ollama" in name else None) for name, url in urls.items()]
    if base_url:
        found.append(of_url(base_url))
    else:
        keyed = [match[1] for name in values if (match := _KEY.fullmatch(name))]
        providers = set(map(_provider, [provider] if provider else keyed))
        clouds = list(_clouds(values, provider or ""))
        providers -= {_provider(name) for name in urls} | ({"anthropic", "google"} if clouds else set())
        found += [Endpoint(host, 443) for host in (*clouds, *(_APIS[p] for p in providers if p in _APIS))]
    return tuple(sorted(set(filter(None, found)), key=str))


def _provider(name: str) -> str:
    word = re.split(r"[_-]", name)[0]
    return _ALIASES.get(word, word)


def _names_an_api(name: str) -> bool:
    """True for names such as OPENAI_BASE_URL or OLLAMA_HOST. False for the agent's other URLs."""
    of_models = _provider(name) in _APIS or name.partition("_")[0] in _SERVERS
    return name in _SERVERS[-1:] or (of_models and bool(_ADDRESS.fullmatch(name)))


def _clouds(values: Mapping[str, str], provider: str) -> Iterator[str]:
    """Amazon Bedrock and Google Vertex AI, whose hosts depend on a region."""

    def is_on(*names: str) -> bool:
        return any(values.get(name, "0").lower() not in ("0", "false") for name in names)

    def first(*names: str) -> str:
        return next((values[n].lower() for n in names if re.fullmatch(r"[\w-]+", values.get(n, ""))), "")

    if provider == "amazon-bedrock" or is_on("claude_code_use_bedrock", "aws_bearer_token_bedrock"):
        region = first("aws_region", "aws_default_region") or "us-east-1"
        yield from (f"{service}.{region}.amazonaws.com" for service in ("bedrock-runtime", "bedrock"))
    if provider.startswith("google-vertex") or is_on("claude_code_use_vertex", "google_genai_use_vertexai"):
        yield from ("aiplatform.googleapis.com", "oauth2.googleapis.com")
        if (region := first("cloud_ml_region", "google_cloud_location")) not in ("", "global"):
            yield f"{region}-aiplatform.googleapis.com"
