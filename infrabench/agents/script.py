"""A script that runs on the entry node."""

import io
import shlex
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass

from infrabench.agents import briefing, process
from infrabench.agents.agent import AgentContext
from infrabench.results.model import AgentRun

# Among the trial's logs.
SCRIPT_LOG = "agent-script.txt"
_FOLDER = "/run/job"


@dataclass(frozen=True)
class Script:
    # Relative path -> content. All are uploaded, so that one can source another.
    files: Mapping[str, bytes]
    main: str
    secrets: tuple[str, ...] = ()

    def act(self, context: AgentContext) -> AgentRun:
        endpoint = context.endpoint
        brief = briefing.compose(context.brief, endpoint, context.seconds, "terminal")
        context.transcript.prompt = brief
        (context.logs / SCRIPT_LOG).write_bytes(self.files[self.main])
        first_line = self.files[self.main].partition(b"\n")[0].decode(errors="replace")
        interpreter = first_line[2:].strip().split(None, 1) if first_line.startswith("#!") else []
        start = shlex.join([*(interpreter or ["bash"]), f"{_FOLDER}/{self.main}"])
        unpack = f"install -d -m 700 {_FOLDER} && tar -xmC {_FOLDER}"
        argv = endpoint.ssh(
            endpoint.entry, f"{unpack} && BRIEF={_FOLDER}/brief.md exec {start} </dev/null 2>&1"
        )
        upload = _pack({**self.files, "brief.md": brief.encode()})
        return process.run(process.Launch(argv, context.environment, upload), context)


class PackagedSolution(Script):
    """A task package's oracle. The trial puts its folder at /solution."""

    @classmethod
    def of(cls, main: str, variables: Mapping[str, str]) -> "PackagedSolution":
        words = [
            "env",
            *(f"{name}={value}" for name, value in variables.items()),
            "bash",
            f"/solution/{main}",
        ]
        return cls({"script": f"exec {shlex.join(words)}\n".encode()}, "script")


def _pack(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o700
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
