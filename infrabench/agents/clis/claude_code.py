from typing import Any

from infrabench.agents.clis.cli import Cli, Start
from infrabench.agents.events import Stopped
from infrabench.agents.settings import Settings
from infrabench.core.errors import InputError
from infrabench.results.transcript import Tokens


class ClaudeCode(Cli):
    program, package, key = "claude", "@anthropic-ai/claude-code", "ANTHROPIC_API_KEY"
    options = ("effort", "max_output_tokens")
    _message = ""

    def reports_cost(self, settings: Settings) -> bool:
        return True

    def start(self, model: str | None, settings: Settings) -> Start:
        arguments = ["--print", "--output-format=stream-json", "--verbose", "--dangerously-skip-permissions"]
        arguments += ["--disallowedTools=WebFetch,WebSearch"]
        arguments += [f"--model={model}"] if model else []
        if settings.budget.cost_usd is not None and not settings.price:  # it reports the cost only at its end
            arguments += [f"--max-budget-usd={settings.budget.cost_usd}"]
        variables = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        variables |= {"ANTHROPIC_BASE_URL": settings.base_url} if settings.base_url else {}
        prompt, given = settings.deployment.system_prompt, settings.deployment.model_options
        arguments += [f"--append-system-prompt={prompt}"] if prompt else []
        if given.get("effort") in ("none", "minimal"):
            raise InputError("--model-option: effort: claude's lowest is low; use that")
        arguments += [f"--effort={given['effort']}"] if "effort" in given else []
        if "max_output_tokens" in given:
            variables["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(given["max_output_tokens"])
        return Start(arguments, variables, provider="anthropic")

    def read(self, event: Any) -> None:
        transcript = self.transcript
        match event["type"], event.get("subtype"):
            case "system", "init":
                transcript.model, transcript.version = str(event["model"]), str(event["claude_code_version"])
            case "system", "api_retry":
                self.outage = f"{event.get('error_status')} {event.get('error')}"
                self.retry_s = float(event["retry_delay_ms"]) / 1000
            case "assistant", _ if event.get("error"):
                self.outage = str(event["message"]["content"][0]["text"])
            case "assistant", _:
                self._read_message(event["message"])
            case "user", _:
                for block in event["message"]["content"]:
                    content = block["content"]
                    text = (
                        content if isinstance(content, str) else "".join(c.get("text", "") for c in content)
                    )
                    transcript.answer(block["tool_use_id"], text)
            case "result", subtype:
                self.has_ended = True
                self._totals(event)
                if subtype == "error_max_budget_usd":
                    self.stopped = Stopped("limit-reached", "the limit on cost")

    def _read_message(self, message: Any) -> None:
        transcript, self.outage = self.transcript, ""
        if message["id"] != self._message:  # each block of a message comes as an event of its own
            self._message = message["id"]
            transcript.begin()
            transcript.spend(Tokens.of_anthropic(message["usage"]))
        for block in message["content"]:
            transcript.say(block.get("text", ""))
            transcript.say(block.get("thinking", ""), reasoning=True)
            if block["type"] == "tool_use":
                transcript.call(block["id"], block["name"], block["input"])

    def _totals(self, event: Any) -> None:
        """A message counts only the output tokens at its start. Totals also cover subagents and helpers."""
        self.transcript.cost_usd = float(event["total_cost_usd"])
        total = Tokens()
        for used in event["modelUsage"].values():
            cached = used["cacheReadInputTokens"]
            whole = used["inputTokens"] + used["cacheCreationInputTokens"] + cached
            total += Tokens.of(whole, used["outputTokens"], cached, used["cacheCreationInputTokens"])
        self.transcript.tokens = total
