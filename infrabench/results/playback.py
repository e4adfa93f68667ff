"""Reads a stored trajectory for `infrabench replay` and for the report's page."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from infrabench.core import records
from infrabench.core.errors import InputError
from infrabench.results.model import Assessment, Handover

_LARGEST = 256 << 20
_REMEDY = "name a trial's folder, or the trajectory.json in it"
_COLOURS = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|\][^\x07\x1b]{0,200}\x07)")


@dataclass(frozen=True)
class ShownStep:
    number: int
    source: str
    # The time since the agent's first step.
    seconds: float | None
    message: str
    reasoning: str
    # Each call's tool, arguments and result.
    calls: Sequence[tuple[str, Mapping[str, Any], str]]
    programs: Sequence[tuple[str, Sequence[str]]]
    casts: Sequence[Path]


@dataclass(frozen=True)
class Recording:
    title: str
    steps: Sequence[ShownStep]
    risk: Assessment
    handover: Handover | None
    trajectory: object


# The parts of the trajectory format that are shown. Other programs write it too, so much is optional.
@dataclass(frozen=True)
class _ToolCall:
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class _ToolResult:
    source_call_id: str | None = None
    content: Any = None


@dataclass(frozen=True)
class _Observation:
    results: tuple[_ToolResult, ...] = ()


@dataclass(frozen=True)
class _Program:
    node: str
    argv: list[str]


@dataclass(frozen=True)
class _StepExtra:
    programs: tuple[_Program, ...] = ()
    commands: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class _Step:
    step_id: int
    source: str
    message: Any
    timestamp: datetime | None = None
    reasoning_content: str | None = None
    tool_calls: tuple[_ToolCall, ...] | None = None
    observation: _Observation | None = None
    extra: _StepExtra | None = None


@dataclass(frozen=True)
class _Agent:
    name: str


@dataclass(frozen=True)
class _Extra(Assessment):
    handover: Handover | None = None


@dataclass(frozen=True)
class _Trajectory:
    agent: _Agent
    steps: tuple[_Step, ...]
    session_id: str | None = None
    extra: _Extra | None = None


def read(trial: Path) -> Recording:
    path = trial / "trajectory.json" if trial.is_dir() else trial
    path = path.with_name("trajectory.json") if path.name == "result.json" else path
    if not path.is_file():
        raise InputError(f"{path}: no such file; {_REMEDY}")
    if path.stat().st_size > _LARGEST:
        raise InputError(f"{path}: over the limit of {_LARGEST >> 20} MB; {_REMEDY}")
    try:
        return _recording(json.loads(path.read_bytes()), path.parent)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; make it readable") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON: {error.msg}; {_REMEDY}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a trajectory: {error}; {_REMEDY}") from None


def _recording(data: object, folder: Path) -> Recording:
    stored = records.parse(_Trajectory, data)
    start = min((step.timestamp.timestamp() for step in stored.steps if step.timestamp), default=0)
    extra = stored.extra or _Extra()
    title = f"{stored.session_id or folder.name}, agent {stored.agent.name}"
    return Recording(
        title, [_shown_step(step, start, folder) for step in stored.steps], extra, extra.handover, data
    )


def _shown_step(step: _Step, start: float, folder: Path) -> ShownStep:
    extra, observation = step.extra or _StepExtra(), step.observation or _Observation()
    results = {result.source_call_id: str(result.content or "") for result in observation.results}
    return ShownStep(
        number=step.step_id,
        source=step.source,
        seconds=step.timestamp.timestamp() - start if step.timestamp else None,
        message=str(step.message),
        reasoning=step.reasoning_content or "",
        calls=[
            (call.function_name, call.arguments, _COLOURS.sub("", results.get(call.tool_call_id, "")))
            for call in step.tool_calls or ()
        ],
        programs=[(program.node, program.argv) for program in extra.programs],
        casts=[folder / "logs" / Path(str(c["cast"])).name for c in extra.commands if c.get("cast")],
    )
