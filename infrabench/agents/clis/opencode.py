"""opencode. Its models are named PROVIDER/MODEL."""

import json
from typing import Any

from infrabench.agents import stop_reasons
from infrabench.agents.clis.cli import Cli, Start
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.results.transcript import Tokens


class Opencode(Cli):
    program, package, key = "opencode", "opencode-ai", "ANTHROPIC_API_KEY"
    options = ("effort", "temperature", "top_p")

    def reports_cost(self, settings: Settings) -> bool:
        """It reports 0 for a model that is not in its own list, which only `--base-url` allows."""
        return not settings.base_url

    def start(self, model: str | None, settings: Settings) -> Start:
        permission = {"*": "allow"} | dict.fromkeys(("webfetch", "websearch", "codesearch"), "deny")
        options: dict[str, object] = {"autoupdate": False, "share": "disabled", "permission": permission}
        provider, _, name = (model or "").partition("/")
        if (model or settings.base_url) and not name:
            raise InputError(
                "--agent: name opencode's model with its provider, as in opencode:anthropic/MODEL"
            )
        if settings.base_url:
            options["provider"] = {
                provider: {"options": {"baseURL": settings.base_url}, "models": {name: {}}}
            }
        # With a title, it does not spend a request on making one.
        arguments = ["run", "--format=json", "--title=incident", *([f"--model={model}"] if model else [])]
        prompt, given = settings.deployment.system_prompt, settings.deployment.model_options
        arguments += [f"--variant={given['effort']}"] if "effort" in given else []
        if sampling := {key: value for key, value in given.items() if key != "effort"}:
            options["agent"] = {"build": sampling}
        return Start(
            arguments,
            {"OPENCODE_CONFIG_CONTENT": json.dumps(options)},
            {".config/opencode/AGENTS.md": prompt} if prompt else {},
            provider or None,
        )

    def read(self, event: Any) -> None:
        transcript, part = self.transcript, event.get("part")
        match event["type"]:
            case "step_start":
                transcript.begin()
                self.outage = ""
            case "text" | "reasoning":
                transcript.say(part["text"], reasoning=event["type"] == "reasoning")
            case "tool_use":
                state = part["state"]
                transcript.call(part["callID"], part["tool"], state["input"])
                transcript.answer(part["callID"], state.get("output", state.get("error", "")))
            case "step_finish":
                self.stopped = stop_reasons.CUT_OFF if part.get("reason") == "length" else None
                used, cache = part["tokens"], part["tokens"]["cache"]
                whole = used["input"] + cache["read"] + cache["write"]
                transcript.spend(
                    Tokens.of(whole, used["output"] + used["reasoning"], cache["read"], cache["write"]),
                    part["cost"] or None,
                )
            case "error":
                self.outage = f"{event['error']['name']}: {event['error'].get('data', {}).get('message')}"
