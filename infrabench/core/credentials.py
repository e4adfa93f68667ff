"""Finds and masks secrets such as API keys, which must never reach a log or a node."""

import re
from collections.abc import Iterable, Mapping

_NAMES = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR(?!IZ))", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# A shorter value is a placeholder for a local server. Masking it would also mask ordinary text.
_SHORTEST = 12
_MASK = b"***"


def is_secret_name(name: str) -> bool:
    """Whether a variable's name suggests a secret. MAX_OUTPUT_TOKENS and KEY_FILE do not."""
    return bool(_NAMES.search(name)) and not re.search(r"(TOKENS|_FILE|_PATH|_DIR|_SOCK|_URL)$", name.upper())


def secrets_in(variables: Mapping[str, str]) -> tuple[str, ...]:
    found = {value.strip() for name, value in variables.items() if is_secret_name(name)}
    found |= {password for value in variables.values() for password in _URL_PASSWORD.findall(value)}
    return tuple(sorted((value for value in found if len(value) >= _SHORTEST), key=len, reverse=True))


def mask(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, _MASK.decode())
    return text


class StreamMasker:
    """Finds or masks the secrets in one stream, even if a secret is split between two blocks."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = [secret.encode(errors="surrogateescape") for secret in secrets]
        self._overlap = max(map(len, self._secrets), default=1) - 1
        self._tail = b""

    def sees(self, block: bytes) -> bool:
        """Whether a secret ends in this block."""
        if not self._secrets:
            return False
        data = self._tail + block
        self._tail = data[-self._overlap :]
        return any(secret in data for secret in self._secrets)

    def masked(self, block: bytes) -> bytes:
        """Mask the secrets in a block. The last bytes are held back; pass an empty block to get them."""
        data = self._tail + block
        for secret in self._secrets:
            data = data.replace(secret, _MASK)
        cut = max(len(data) - self._overlap, 0) if block else len(data)
        self._tail = data[cut:]
        return data[:cut]


def secrets_in_command(line: str) -> str | None:
    """Return the first option or variable in a command line whose value is a secret."""
    for name, value in re.findall(r"(?<![\w-])([\w-]+=|--[\w-]+ +)['\"]?([^\s'\"$-][^\s'\"]*)", line):
        if secrets_in({name.strip("= ").replace("-", "_"): value}):
            return str(name).strip("= ")
    return None
