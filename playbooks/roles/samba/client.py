"""Files uploaded to a Samba share over SMB2, through pysmb. `timeout_s` (5) bounds each request."""

import hashlib
import io
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from smb.base import NotConnectedError
from smb.smb_structs import OperationFailure
from smb.SMBConnection import SMBConnection

from infrabench.workload.client import Addresses, Store

_SHARE = "share"
_INBOX = "inbox"
_NOT_THERE = (0xC0000034, 0xC000003A)
_STATUSES = {0xC000007F: "the disk is full", 0xC0000022: "access is denied"}

_Answer = TypeVar("_Answer")


class Client(Store):
    def __init__(self, addresses: Addresses, params: Mapping[str, Any]) -> None:
        super().__init__(addresses, params)
        self._timeout = params.get("timeout_s", 5) * self.slowness
        # A session serves one thread at a time.
        self._idle: dict[str, list[SMBConnection]] = {node: [] for node in addresses}

    def write(self, node: str, key: str, value: str) -> None:
        self.upload(node, f"{_INBOX}/{key}", value.encode())

    def read(self, node: str, key: str) -> str | None:
        content = self.download(node, f"{_INBOX}/{key}")
        return None if content is None else content.decode(errors="replace")

    def describe(self, node: str) -> dict[str, str]:
        """The fingerprint of each standing file: those outside the inbox and hidden folders."""
        return self.fingerprints(node, "")

    def fingerprints(self, node: str, folder: str) -> dict[str, str]:
        """For each file below `folder`, its time of writing and the hash of its content."""
        found: dict[str, str] = {}
        for entry in self._entries(node, folder):
            path = f"{folder}/{entry.filename}".lstrip("/")
            if entry.filename.startswith(".") or path in (_INBOX, "lost+found"):
                continue
            if entry.isDirectory:
                found |= self.fingerprints(node, path)
            elif (content := self.download(node, path)) is not None:
                found[path] = f"{entry.last_write_time:.0f} {hashlib.sha256(content).hexdigest()}"
        return found

    def upload(self, node: str, path: str, content: bytes) -> None:
        self._ask(node, lambda session: session.storeFile(_SHARE, path, io.BytesIO(content), self._timeout))

    def download(self, node: str, path: str) -> bytes | None:
        def fetch(session: SMBConnection) -> bytes:
            content = io.BytesIO()
            session.retrieveFile(_SHARE, path, content, self._timeout)
            return content.getvalue()

        with suppress(FileNotFoundError):
            return self._ask(node, fetch)
        return None

    def close(self) -> None:
        for sessions in self._idle.values():
            while sessions:
                sessions.pop().close()

    def _entries(self, node: str, folder: str) -> list[Any]:
        with suppress(FileNotFoundError):
            return list(
                self._ask(node, lambda session: session.listPath(_SHARE, folder, timeout=self._timeout))
            )
        return []

    def _ask(self, node: str, request: Callable[[SMBConnection], _Answer]) -> _Answer:
        """Like any SMB client, it reconnects when a session has ended since its last use."""
        with suppress(IndexError, NotConnectedError, ConnectionError):
            return self._use(self._idle[node].pop(), node, request)
        return self._use(self._connect(node), node, request)

    def _use(self, session: SMBConnection, node: str, request: Callable[[SMBConnection], _Answer]) -> _Answer:
        try:
            answer = request(session)
        except OperationFailure as failure:
            self._idle[node].append(session)
            raise _refusal(failure) from None
        except BaseException:
            session.close()
            raise
        self._idle[node].append(session)
        return answer

    def _connect(self, node: str) -> SMBConnection:
        session = SMBConnection("guest", "", "scanner", node, is_direct_tcp=True)
        try:
            if not session.connect(self.addresses[node]["management"], 445, timeout=self._timeout):
                raise PermissionError("guests are not let in")
        except BaseException:
            session.close()
            raise
        return session


def _refusal(failure: OperationFailure) -> OSError:
    """Without an errno, which would make a full share look like the controller's own full disk."""
    status = next((message.status for message in failure.smb_messages if message.status), 0)
    kind = FileNotFoundError if status in _NOT_THERE else OSError
    return kind(f"{_STATUSES.get(status, f'status {status:#x}')}: {failure.message}")
