import json
from typing import Any

from infrabench.agents.clis.cli import Cli, Start
from infrabench.agents.settings import Settings
from infrabench.results.transcript import Tokens


class Codex(Cli):
    program, package, key = "codex", "@openai/codex", "OPENAI_API_KEY"
    options = ("effort",)
    counts_each_turn = False
    # The stream does not mark the model's turns, so a new turn is assumed after each tool result.
    _answered = True

    def start(self, model: str | None, settings: Settings) -> Start:
        options: dict[str, object] = {
            "analytics.enabled": False,
            "check_for_update_on_startup": False,
            "web_search": "disabled",
        }
        if prompt := settings.deployment.system_prompt:
            options["developer_instructions"] = prompt
        if effort := settings.deployment.model_options.get("effort"):
            options["model_reasoning_effort"] = effort
        variables = settings.variables
        key = next((name for name in ("CODEX_API_KEY", self.key) if name in variables), None)
        if base_url := settings.base_url or variables.get("OPENAI_BASE_URL"):
            provider = {"name": "own", "base_url": base_url, **({"env_key": key} if key else {})}
            options |= {
                "model_provider": "own",
                **{f"model_providers.own.{k}": v for k, v in provider.items()},
            }
        arguments = ["exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
        arguments += [
            f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items()
        ]
        arguments += [f"--model={model}"] if model else []
        # `codex exec` reads only the first of the two.
        return Start([*arguments, "-"], {"CODEX_API_KEY": variables[key]} if key else {}, provider="openai")

    def read(self, event: Any) -> None:
        match event["type"]:
            case "error":
                self.outage = str(event["message"])
            case "turn.failed":
                self.outage = str(event["error"]["message"])
            case "turn.completed":
                usage, self.outage, self.has_ended = event["usage"], "", True
                self.transcript.tokens = Tokens.of(
                    usage["input_tokens"],
                    usage["output_tokens"],
                    usage.get("cached_input_tokens"),
                    usage.get("cache_write_input_tokens"),
                )
            case "item.started" | "item.completed" if event["item"]["type"] != "error":
                self._item(event["item"], event["type"] == "item.completed")

    def _item(self, item: Any, completed: bool) -> None:
        transcript, self.outage = self.transcript, ""
        known = any(call.id == item["id"] for step in transcript.steps[-50:] for call in step.calls)
        if self._answered and not known:
            transcript.begin()
            self._answered = False
        if item["type"] in ("agent_message", "reasoning"):
            transcript.say(item["text"] if completed else "", reasoning=item["type"] == "reasoning")
            return
        if not known:
            outcome = ("id", "type", "status", "aggregated_output", "exit_code")
            transcript.call(item["id"], item["type"], {k: v for k, v in item.items() if k not in outcome})
        if completed:
            transcript.answer(item["id"], item.get("aggregated_output", item.get("status", "")))
            self._answered = True
