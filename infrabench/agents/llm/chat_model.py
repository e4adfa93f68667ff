"""Chat Completions for servers that are only roughly compatible with OpenAI's API."""

import json
from typing import Any

from pydantic_ai.models.openai import OpenAIChatModel


class TolerantChatModel(OpenAIChatModel):
    """It fills in the fields that such servers leave out, for which the library would reject a reply."""

    def validate_completion(self, response: Any) -> Any:
        _fill(response, id="", model=self.model_name)
        response.object = "chat.completion"
        if response.usage:
            _fill(response.usage, prompt_tokens=0, completion_tokens=0)
            _fill(
                response.usage, total_tokens=response.usage.prompt_tokens + response.usage.completion_tokens
            )
        for choice in response.choices or ():
            _fill(choice, index=0)
            _fill(choice.message, role="assistant")
            for call in getattr(choice.message, "tool_calls", None) or ():
                _fill(call, id="")  # the library then makes one up
                if function := getattr(call, "function", None):
                    _fill(function, name="", arguments="{}")
                    if not isinstance(function.arguments, str):
                        function.arguments = json.dumps(function.arguments)
        return super().validate_completion(response)


def _fill(record: object, **defaults: object) -> None:
    for name, value in defaults.items():
        if record is not None and getattr(record, name, None) is None:
            setattr(record, name, value)
