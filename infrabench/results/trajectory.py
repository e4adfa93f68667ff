"""`trajectory.json`, in the Agent Trajectory Interchange Format (ATIF)."""

import bisect
import json
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from infrabench.core.version import VERSION
from infrabench.results.actions import ActionLog, Command, Program
from infrabench.results.model import TrialResult
from infrabench.results.transcript import Call, Step, Transcript

SCHEMA = "ATIF-v1.8"
_MOST_PROGRAMS = 5000
# Programs that sshd runs for every login.
_LOGIN_NOISE = ("/usr/sbin/sshd", "/usr/lib/openssh/sshd", "/etc/update-motd.d", "update-motd.d")


def build(result: TrialResult, transcript: Transcript, actions: ActionLog) -> dict[str, Any]:
    """The steps come from the agent's transcript. If it has none, each command becomes one step."""
    commands = actions.commands()
    programs = [p for p in actions.programs() if p.in_a_login and not _is_noise(p)]
    steps = transcript.steps or [_step_of(command) for command in commands]
    if result.kept_lab and not steps:  # `scenario ssh` does not go through the gateway
        steps = [
            _step_of_program(number, program) for number, program in enumerate(programs[:_MOST_PROGRAMS])
        ]
    written = [_atif_step(step, number) for number, step in enumerate(steps, start=2)]
    times = [step.time for step in steps]

    def attach(key: str, moment: float, entry: object) -> None:
        if written:
            step = written[max(bisect.bisect_right(times, moment) - 1, 0)]
            step.setdefault("extra", {}).setdefault(key, []).append(entry)

    for command in commands:
        kept = ("id", "node", "kind", "text", "started", "ended", "exit_code", "remark", "cast")
        attach(
            "commands",
            command.started,
            {key: getattr(command, key) for key in (*kept, *["approved"] * command.approved)},
        )
    for program in programs[:_MOST_PROGRAMS]:
        attach("programs", program.time, {"node": program.node, "time": program.time, "argv": program.argv})
    usage = result.usage
    totals = {
        "total_prompt_tokens": usage.input_tokens,
        "total_completion_tokens": usage.output_tokens,
        "total_cached_tokens": transcript.tokens.cached if transcript.tokens else None,
        "total_cost_usd": usage.cost_usd,
        "total_steps": len(written) + 1,
    }
    agent = {
        "name": result.agent,
        "version": transcript.version or f"infrabench {VERSION}",
        "model_name": transcript.model,
    }
    return {
        "schema_version": SCHEMA,
        "session_id": result.trial_id,
        "agent": _without_none(agent),
        "steps": [{"step_id": 1, "source": "user", "message": transcript.prompt}, *written],
        "final_metrics": _without_none(totals),
        "extra": {"programs_left_out": max(len(programs) - _MOST_PROGRAMS, 0), **grade_of(result)},
    }


def grade_of(result: TrialResult) -> dict[str, Any]:
    """The keys of `extra` that depend on the grade."""
    data = result.to_json()
    return {"handover": data["handover"], **{key: data["risk"][key] for key in ("findings", "not_covered")}}


def _is_noise(program: Program) -> bool:
    return any(noise in word for word in program.argv for noise in _LOGIN_NOISE) or program.argv == [
        "uname",
        "-snrvm",
    ]


def _step_of(command: Command) -> Step:
    arguments = {"node": command.node, "command": command.text, "stdin": command.stdin or None}
    ending = command.remark or ("" if command.exit_code == 0 else f"exit code {command.exit_code}")
    result = command.stdout + command.stderr + (f"\n[{ending}]" if ending else "")
    name = "approved-" * command.approved + ("shell" if command.kind == "command" else command.kind)
    return Step(command.started, calls=[Call(command.id, name, _without_none(arguments), result)])


def _step_of_program(number: int, program: Program) -> Step:
    arguments = {"node": program.node, "command": shlex.join(program.argv)}
    return Step(program.time, calls=[Call(f"program-{number}", "shell", arguments)])


def _atif_step(step: Step, number: int) -> dict[str, Any]:
    tokens = step.tokens
    fields = {
        "step_id": number,
        "timestamp": datetime.fromtimestamp(step.time, UTC).isoformat(timespec="milliseconds"),
        "source": "agent",
        "message": step.message,
        "reasoning_content": step.reasoning or None,
        "tool_calls": [_call(call) for call in step.calls] or None,
        "observation": _observation(step.calls),
        "metrics": tokens
        and {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "cached_tokens": tokens.cached,
        },
    }
    return _without_none(fields)


def _call(call: Call) -> dict[str, Any]:
    # A model may send NaN. Python would write it out again, but it is not valid JSON.
    arguments = json.loads(json.dumps(call.arguments), parse_constant=str)
    return {"tool_call_id": call.id, "function_name": call.name, "arguments": arguments}


def _observation(calls: Sequence[Call]) -> dict[str, Any] | None:
    results = [{"source_call_id": c.id, "content": c.result} for c in calls if c.result is not None]
    return {"results": results} if results else None


def _without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
