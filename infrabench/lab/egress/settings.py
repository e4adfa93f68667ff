"""What programs on a node must be told in order to use the proxy."""

import ssl
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Network
from pathlib import Path

from infrabench.lab import identity, network
from infrabench.lab.inventory import Host

PORT = 3128

_TRUST = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO", "CONDA_SSL_VERIFY"),
)
_BUNDLE, _APT, _WGET = "authorities.pem", "apt.conf", "wgetrc"


def address(hosts: Mapping[str, Host]) -> str:
    return network.controller_on(next(iter(hosts.values())).networks["management"])


def for_lab(hosts: Mapping[str, Host]) -> dict[str, str]:
    nics = [nic for host in hosts.values() for nic in host.networks.values()]
    ranges = sorted({str(IPv4Network((nic.address, nic.prefix), strict=False)) for nic in nics})
    names = [name for host in hosts.values() for name in identity.aliases(host)]
    return pointing_at(address(hosts), PORT, [*names, *ranges, "0.0.0.0", "127.0.0.0/8"])


def pointing_at(host: str, port: int, direct: Iterable[str]) -> dict[str, str]:
    url = f"http://{host}:{port}"
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join([identity.LOCAL, *direct])}
    return variables | {name.upper(): value for name, value in variables.items()}


def authorities() -> bytes:
    """The controller's trusted certificates, with which a build can use a mirror that has a private CA."""
    bundle = Path(ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt")
    return bundle.read_bytes() if bundle.exists() else b""


def trusting(path: str) -> dict[str, str]:
    return dict.fromkeys(_TRUST, path)


def trust_files(folder: str) -> dict[str, str]:
    """The authorities, and settings for apt and wget, which read none of the variables of `trusting`."""
    return {
        _BUNDLE: authorities().decode(errors="replace"),
        _APT: f'Acquire::https::CaInfo "{folder}/{_BUNDLE}";\n',
        _WGET: f"ca_certificate = {folder}/{_BUNDLE}\n",
    }


def trust_variables(folder: str) -> dict[str, str]:
    """These make programs use the `trust_files` in this folder."""
    own = {"APT_CONFIG": f"{folder}/{_APT}", "SYSTEM_WGETRC": f"{folder}/{_WGET}"}
    return trusting(f"{folder}/{_BUNDLE}") | own
