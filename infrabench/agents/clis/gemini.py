import json
from typing import Any

from infrabench.agents import stop_reasons
from infrabench.agents.clis.cli import Cli, Start
from infrabench.agents.settings import Settings
from infrabench.results.transcript import Tokens, listed_cost

_SMALLEST_WINDOW = 1_000_000
_GENERATION_KEYS = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "max_output_tokens": "maxOutputTokens",
}


class Gemini(Cli):
    program, package, key = "gemini", "@google/gemini-cli", "GEMINI_API_KEY"
    options = tuple(_GENERATION_KEYS)
    counts_each_turn = False
    # The stream does not mark the model's turns, so a new turn is assumed after each tool result.
    _answered = True
    _previous = ""

    def start(self, model: str | None, settings: Settings) -> Start:
        arguments = ["--output-format=stream-json", "--approval-mode=yolo", "--skip-trust"]
        options: dict[str, object] = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "tools": {"exclude": ["google_web_search", "web_fetch"]},
        }
        if self.key in settings.variables:
            options["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        prompt, given = settings.deployment.system_prompt, settings.deployment.model_options
        if given:
            config = {"generateContentConfig": {_GENERATION_KEYS[key]: value for key, value in given.items()}}
            options["modelConfigs"] = {
                "customOverrides": [{"match": {"isChatModel": True}, "modelConfig": config}]
            }
        return Start(
            arguments + ([f"--model={model}"] if model else []),
            {"GOOGLE_GEMINI_BASE_URL": settings.base_url} if settings.base_url else {},
            {
                ".gemini/settings.json": json.dumps(options),
                **({".gemini/GEMINI.md": prompt} if prompt else {}),
            },
            provider="google",
        )

    def read(self, event: Any) -> None:
        transcript = self.transcript
        previous, self._previous = self._previous, event["type"]
        if event["type"] == "tool_use" or event.get("role") == "assistant":
            if self._answered:
                transcript.begin()
            self._answered = False
        match event["type"]:
            case "init":
                transcript.model = str(event["model"])
            case "message" if event["role"] == "assistant":
                transcript.say(event["content"])
            case "tool_use":
                transcript.call(event["tool_id"], event["tool_name"], event["parameters"])
            case "tool_result":
                transcript.answer(event["tool_id"], event.get("output") or event.get("error", ""))
                self._answered = True
            case "error":
                self.stopped = stop_reasons.of_error(event["message"])
            case "result":
                message = str(event.get("error", {}).get("message", ""))
                self.outage = message if "API Error" in message else ""
                stats, self.has_ended = event["stats"], True
                transcript.tokens = _tokens(stats)
                # If the next request would not fit, the CLI does not send it, and reports a success.
                is_sudden = (previous, event["status"]) == ("tool_result", "success")
                if is_sudden and stats["input_tokens"] >= _SMALLEST_WINDOW:
                    self.stopped = stop_reasons.CONTEXT_FULL
                # Without a model's name, the CLI chooses among several.
                costs = [listed_cost(_tokens(used), "google", name) for name, used in stats["models"].items()]
                if costs and None not in costs:
                    transcript.cost_usd = sum(filter(None, costs))


def _tokens(stats: Any) -> Tokens:
    # The total includes reasoning tokens, which are billed as output.
    output = max(stats["output_tokens"], stats["total_tokens"] - stats["input_tokens"])
    return Tokens.of(stats["input_tokens"], output, stats.get("cached"))
