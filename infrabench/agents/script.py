"""A script that runs as root on the entry node."""

import io
import select
import shlex
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from infrabench.agents.agent import Assignment
from infrabench.core import interrupt
from infrabench.results.model import AgentRun

MAX_LOG_BYTES = 16 * 1024 * 1024

_LAUNCHER = Path(__file__).with_name("on_node") / "launch.sh"


@dataclass(frozen=True)
class Script:
    # Relative path -> content. All are uploaded, so that one can source another.
    files: Mapping[str, bytes]
    main: str

    def act(self, assignment: Assignment) -> AgentRun:
        first_line = self.files[self.main].partition(b"\n")[0].decode(errors="replace")
        interpreter = first_line[2:].strip().split(None, 1) if first_line.startswith("#!") else []
        command = shlex.join(
            ["bash", "-c", _LAUNCHER.read_text(), "job", self.main, *(interpreter or ["bash"])]
        )
        argv = assignment.access.ssh(assignment.access.site.entry, command)
        with tempfile.TemporaryFile() as upload, assignment.log.open("wb") as log:
            _pack({**self.files, "brief.md": assignment.brief.encode()}, upload)
            with subprocess.Popen(
                argv,
                env=assignment.environment,
                stdin=upload,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            ) as ssh:
                try:
                    assert ssh.stdout
                    if not _copy(ssh.stdout, log, assignment.seconds):
                        assignment.cut_off()
                        return AgentRun("timed-out", steps=1)
                    status = ssh.wait()
                finally:
                    ssh.kill()
        return AgentRun("crashed" if status else "finished", status, steps=1)


def _pack(files: Mapping[str, bytes], into: IO[bytes]) -> None:
    with tarfile.open(fileobj=into, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o700
            archive.addfile(member, io.BytesIO(content))
    into.seek(0)


def _copy(output: IO[bytes], log: IO[bytes], seconds: float) -> bool:
    """Whether the output ended in time."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        interrupt.check()
        if select.select([output], [], [], interrupt.POLL_S)[0]:
            if not (block := output.read(65536)):
                return True
            if log.tell() < MAX_LOG_BYTES:
                log.write(block)
                if log.tell() >= MAX_LOG_BYTES:
                    log.write(b"\n[the rest of the output is not kept]\n")
                log.flush()
    return False
