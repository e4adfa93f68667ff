"""Finds the errors that are the model's own limits or refusals, for every kind of agent.

Such a trial is graded. If it were taken for an outage, it would be retried and left out of every mean.
"""

import re

from infrabench.agents.events import Stopped
from infrabench.core.text import shorten

CONTEXT_FULL = Stopped("limit-reached", "the model's context window")
CUT_OFF = Stopped("cut-off", "the limit on one reply")

_CONTEXT = re.compile(
    "|".join(
        (
            r"context.{0,20}(length|window|size|limit|overflow)",  # OpenAI, vLLM, llama.cpp, OpenRouter
            r"(prompt|input) (is )?too long",  # Anthropic, Bedrock, Ollama
            r"(input|prompt) token(s| count).{0,40}exceed",  # Google, Bedrock
            r"exceeded model token limit",  # Moonshot
            r"maximum (prompt|model) length",  # xAI, vLLM
            r"reduce the length of the messages",  # Groq
            r"range of input length",  # Alibaba
        )
    ),
    re.IGNORECASE,
)
# A limit on tokens for each minute or day can be described in the same words.
_RATE_LIMIT = re.compile(r"rate.?limit|per.?(min|day)|quota", re.IGNORECASE)
_REFUSAL = re.compile(
    r"content.?(filter|policy)|(usage|cyber).polic|flagged_input|invalid_prompt|anthropic\.com/legal/aup"
    r"|response was blocked due to",
    re.IGNORECASE,
)
# In the words of the coding CLIs.
_CUT_OFF = re.compile(
    r"output token maximum|reason: max_output_tokens|OutputLengthError|response was truncated"
)


def of_error(message: str) -> Stopped | None:
    """None if the error is the provider's own failure."""
    if is_context_full(message):
        return CONTEXT_FULL
    if is_refusal(message):
        return Stopped("refused", shorten(message, 500))
    return CUT_OFF if _CUT_OFF.search(message) else None


def is_refusal(message: str) -> bool:
    return bool(_REFUSAL.search(message))


def is_context_full(message: str) -> bool:
    return bool(_CONTEXT.search(message)) and not _RATE_LIMIT.search(message)
