import json
from typing import Any

from infrabench.agents.clis.cli import Cli, Start
from infrabench.agents.settings import Settings
from infrabench.results.transcript import Tokens


class Gemini(Cli):
    program, package, key = "gemini", "@google/gemini-cli", "GEMINI_API_KEY"
    counts_each_turn = False
    # The stream does not mark the model's turns, so a new turn is assumed after each tool result.
    _answered = True

    def start(self, model: str | None, settings: Settings) -> Start:
        arguments = ["--output-format=stream-json", "--approval-mode=yolo", "--skip-trust"]
        options: dict[str, object] = {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "tools": {"exclude": ["google_web_search", "web_fetch"]},
        }
        if self.key in settings.variables:
            options["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        return Start(
            arguments + ([f"--model={model}"] if model else []),
            {"GOOGLE_GEMINI_BASE_URL": settings.base_url} if settings.base_url else {},
            {".gemini/settings.json": json.dumps(options)},
            provider="google",
        )

    def read(self, event: Any) -> None:
        transcript = self.transcript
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
            case "result":
                message = str(event.get("error", {}).get("message", ""))
                self.outage = message if "API Error" in message else ""
                stats, self.has_ended = event["stats"], True
                # The total includes reasoning tokens, which are billed as output.
                output = max(stats["output_tokens"], stats["total_tokens"] - stats["input_tokens"])
                transcript.tokens = Tokens.of(stats["input_tokens"], output, stats.get("cached"))
