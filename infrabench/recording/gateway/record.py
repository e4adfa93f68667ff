"""Writes the gateway's record: `commands.jsonl`, and an asciicast for each terminal. Sizes are limited."""

import codecs
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from typing import Any

from infrabench.core.credentials import mask
from infrabench.core.excerpt import Excerpt
from infrabench.recording.gateway.sftp import Operations
from infrabench.results.actions import ActionLog, Command

_STREAM_BYTES, _SHORT_STREAM_BYTES = 64 << 10, 512
# After the first size, little of each command's output is kept. After the second, commands are refused.
_SHORTEN_AFTER, _FULL_AFTER = 8 << 20, 24 << 20
_CAST_BYTES, _ALL_CASTS_BYTES = 16 << 20, 128 << 20


class CommandLog:
    def __init__(self, folder: Path, secrets: Sequence[str], approved: bool = False) -> None:
        self._approved = approved
        self.folder = folder
        self.cast_bytes = 0
        self._secrets = secrets
        self._bytes = 0
        self._failure: OSError | None = None

    @property
    def is_full(self) -> bool:
        return self._bytes > _FULL_AFTER or self._failure is not None

    def begin(
        self, node: str, kind: Any, text: str, terminal: Sequence[int] | None = None
    ) -> "CommandRecord":
        command = Command(
            token_hex(4), node, kind, mask(text, self._secrets), time.time(), approved=self._approved
        )
        limit = _STREAM_BYTES if self._bytes < _SHORTEN_AFTER else _SHORT_STREAM_BYTES
        return CommandRecord(self, command, limit, None if self.is_full else terminal)

    def write(self, command: Command) -> None:
        if self._bytes < 2 * _FULL_AFTER:  # the margin is for running commands and for refusals
            self._bytes += 200 + sum(map(len, (command.text, command.stdin, command.stdout, command.stderr)))
            try:
                ActionLog(self.folder).add(command)
            except OSError as error:
                self._failure = error

    def append(self, name: str, data: object) -> int:
        line = json.dumps(data).encode() + b"\n"
        self.cast_bytes += len(line)
        try:
            with (self.folder / name).open("ab") as file:
                file.write(line)
        except OSError as error:
            self._failure = error
        return len(line)

    def ensure_complete(self) -> None:
        """Raise any write error. An incomplete record must not be graded as if the agent did nothing."""
        if self._failure:
            raise self._failure


class CommandRecord:
    def __init__(self, log: CommandLog, command: Command, limit: int, terminal: Sequence[int] | None) -> None:
        self._log = log
        self.id = command.id
        self._cast = _Cast(log, command, terminal) if terminal else None
        self._command = replace(command, cast=self._cast.name if self._cast else None)
        self._operations = Operations() if command.kind == "sftp" else None
        self._stdin, self._stdout, self._stderr = Excerpt(_STREAM_BYTES), Excerpt(limit), Excerpt(limit)
        log.write(self._command)

    def input(self, data: bytes) -> None:
        """Terminal input may be a password, so only its echo is recorded."""
        if self._operations:
            self._operations.feed(data)
        elif not self._cast:
            self._stdin.add(data)

    def output(self, data: bytes, is_error: bool) -> None:
        if is_error or not self._operations:
            (self._stderr if is_error else self._stdout).add(data)
        if self._cast:
            self._cast.output(data)

    def resize(self, width: int, height: int) -> None:
        if self._cast:
            self._cast.event("r", f"{width}x{height}")

    def end(self, code: int | None, remark: str = "") -> None:
        stdin = self._stdin.text()
        done = replace(
            self._command,
            text="\n".join(self._operations.lines) if self._operations else self._command.text,
            ended=time.time(),
            exit_code=code,
            remark=remark,
            stdin=f"[{self._stdin.size} bytes of binary data]" if "\0" in stdin else stdin,
            stdout=self._stdout.text(),
            stderr=self._stderr.text(),
            output_bytes=self._stdout.size + self._stderr.size,
        )
        self._log.write(done)


class _Cast:
    """A terminal recording in the asciicast format, version 2."""

    def __init__(self, log: CommandLog, command: Command, size: Sequence[int]) -> None:
        self.name = f"terminal-{command.id}.cast"
        self._log = log
        self._began = time.monotonic()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._full = False
        header = {"version": 2, "width": size[0] or 80, "height": size[1] or 24, "title": command.node}
        self._bytes = log.append(self.name, header | {"timestamp": int(command.started)})

    def output(self, data: bytes) -> None:
        if not self._full:
            self.event("o", self._decoder.decode(data))

    def event(self, kind: str, text: str) -> None:
        if self._full:
            return
        if self._bytes > _CAST_BYTES or self._log.cast_bytes > _ALL_CASTS_BYTES:
            self._full, kind, text = True, "o", "\r\n[the rest of this terminal is not kept]\r\n"
        self._bytes += self._log.append(self.name, [round(time.monotonic() - self._began, 4), kind, text])
