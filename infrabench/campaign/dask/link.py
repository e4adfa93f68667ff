"""A scheduler's address, and the certificates that go with it.

Anyone who can reach a scheduler is root on its workers, so TLS is required except on loopback.
"""

import ipaddress
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from distributed import Security

from infrabench.core.errors import InputError

_PORT = 8786
_FILES = ("ca.pem", "cert.pem", "key.pem")


@dataclass(frozen=True)
class Link:
    protocol: str
    host: str
    port: int
    security: Security

    @property
    def address(self) -> str:
        return f"{self.protocol}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def parse(address: str, tls: Path | None) -> Link:
    """Without `tls`, a tls:// address takes its certificates from Dask's own configuration."""
    try:
        parts = urlsplit(address if "://" in address else f"{'tls' if tls else 'tcp'}://{address}")
        host, port = parts.hostname, _PORT if parts.port is None else parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in ("tcp", "tls") or parts.username or parts.path.strip("/"):
        raise InputError(f"the scheduler's address has the wrong form; write it like tls://HOST:{_PORT}")
    if parts.scheme == "tcp":
        if tls:
            raise InputError("--tls: the address begins with tcp://; write tls:// there")
        if not _is_loopback(host):
            raise InputError(
                f"{host}: without TLS, anyone on the network could be root on the workers; add --tls DIR"
            )
        return Link("tcp", host, port, Security(require_encryption=False))
    security = _security(tls) if tls else Security(require_encryption=True)
    if not security.tls_ca_file:
        raise InputError(f"--tls: a tls:// address needs it; name a folder with {', '.join(_FILES)}")
    return Link("tls", host, port, security)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _security(folder: Path) -> Security:
    authority, certificate, key = (str(folder / name) for name in _FILES)
    try:
        context = ssl.create_default_context(cafile=authority)
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        problem = (
            "they are not PEM files that belong together"
            if isinstance(error, ssl.SSLError)
            else error.strerror
        )
        raise InputError(
            f"--tls: {folder} must hold {', '.join(_FILES)}, the key without a passphrase: {problem}"
        ) from None
    files = {
        f"tls_{role}_{part}": path
        for role in ("client", "scheduler", "worker")
        for part, path in (("cert", certificate), ("key", key))
    }
    return Security(require_encryption=True, tls_ca_file=authority, **files)
