"""A script that runs on the entry node."""

import io
import shlex
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from infrabench.agents import briefing, process
from infrabench.agents.agent import AgentContext
from infrabench.core.files import files_under
from infrabench.core.text import runnable_script
from infrabench.results.model import AgentRun

# The name of the script's copy in the trial's logs.
SCRIPT_LOG = "agent-script.txt"
_FOLDER = "/run/job"


@dataclass(frozen=True)
class Script:
    # Relative path -> content. All are uploaded, so that one can source another.
    files: Mapping[str, bytes]
    main: str
    secrets: tuple[str, ...] = ()
    # It is one of the scenario's fixes or controls, which are written for the mode "full".
    is_reference: bool = False

    @classmethod
    def with_folders(cls, main: Path, *others: Path) -> "Script":
        """The script, with the files beside it and those in the other folders."""
        files = {}
        for folder in {main.parent, *others}:
            for file in files_under(folder):
                data = file.read_bytes()
                name = f"{folder.name.lower()}/{file.relative_to(folder)}"
                files[name] = runnable_script(data, file) if file.suffix.lower() in (".sh", ".py") else data
        return cls(files, f"{main.parent.name.lower()}/{main.name}", is_reference=True)

    def command(self) -> str:
        """The command line for the entry node. It reads a tar archive of the files and `brief.md`."""
        first_line = self.files[self.main].partition(b"\n")[0].decode(errors="replace")
        interpreter = first_line[2:].strip().split(None, 1) if first_line.startswith("#!") else []
        start = shlex.join([*(interpreter or ["bash"]), f"{_FOLDER}/{self.main}"])
        unpack = f"install -d -m 700 {_FOLDER} && tar -xmC {_FOLDER}"
        return f"{unpack} && BRIEF={_FOLDER}/brief.md exec {start} </dev/null 2>&1"

    def act(self, context: AgentContext) -> AgentRun:
        endpoint = context.endpoint
        brief = briefing.compose(context.brief, endpoint, context.seconds, "terminal")
        context.transcript.prompt = brief
        (context.logs / SCRIPT_LOG).write_bytes(self.files[self.main])
        argv = endpoint.ssh(endpoint.entry, self.command())
        upload = _pack({**self.files, "brief.md": brief.encode()})
        return process.run(process.Launch(argv, context.environment, upload), context)


def _pack(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o700
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
