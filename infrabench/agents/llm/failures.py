"""Decides what a failed request means, and which ending each stop reason of a reply has."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from infrabench.agents import stop_reasons
from infrabench.agents.events import Stopped
from infrabench.core.text import shorten

_BAD_CALL = re.compile(r"tool_use_failed|(pars\w+|invalid) .{0,20}tool.call", re.IGNORECASE)
_MALFORMED_REASONS = re.compile(r"malformed|unexpected_tool_call|too_many_tool_calls", re.IGNORECASE)
_OUTAGE_REASONS = ("error", "abort", "insufficient_system_resource")
_PASSING_STATUSES = (408, 409, 425, 429)


@dataclass(eq=False)
class Failure(Exception):
    # "malformed": the server refused the tool call that its own model made.
    # "outage": the same request may succeed later. "rejected": it will not.
    kind: Literal["context-full", "refused", "malformed", "outage", "rejected"]
    # The provider's own words.
    message: str
    status: int | None = None
    retry_after: float | None = None

    @property
    def wants_another_api(self) -> bool:
        """Whether the server lacks this one of OpenAI's two APIs, or does not offer the model on it."""
        names_api = re.search(r"(?i)responses|operation is unsupported", self.message)
        return self.status in (404, 405, 501) or (self.status == 400 and bool(names_api))


def of_error(error: Exception) -> Failure:
    status, text = getattr(error, "status_code", None), str(error) or type(error).__name__
    if isinstance(error, exceptions.UnexpectedModelBehavior) and (inner := _error_in(error.body)):
        # A router has put its error inside an answer with the status 200.
        code = str(inner.get("code"))
        status, text = int(code) if code.isdecimal() else None, json.dumps(inner, default=str)
    elif status:
        body = getattr(error, "body", None) or text
        text = str(body.get("Error", body) if isinstance(body, dict) else body)  # AWS adds all its headers
    message = shorten(f"HTTP {status}: {text}" if status else text, 500)
    if status != 429:
        if isinstance(error, exceptions.ModelContextWindowExceededError) or stop_reasons.is_context_full(
            text
        ):
            return Failure("context-full", message, status)
        if isinstance(error, exceptions.ContentFilterError) or (
            status in (400, 403) and stop_reasons.is_refusal(text)
        ):
            return Failure("refused", message, status)
        if status in (400, 500) and _BAD_CALL.search(text):
            return Failure("malformed", message, status)
    if isinstance(error, exceptions.ModelQuotaExceededError | exceptions.ModelRequestRejectedError):
        passes = False
    elif status:
        passes = status in _PASSING_STATUSES or (status >= 500 and status != 501)
    else:
        passes = isinstance(error, exceptions.AgentRunError)
    return Failure("outage" if passes else "rejected", message, status, getattr(error, "retry_after", None))


def is_broken_off(response: ModelResponse) -> bool:
    """Whether the provider failed in the middle of this reply."""
    has_failed = response.finish_reason == "error" or _reason(response) in _OUTAGE_REASONS
    return (has_failed and not has_malformed_call(response)) or response.state == "incomplete"


def has_malformed_call(response: ModelResponse) -> bool:
    return bool(_MALFORMED_REASONS.search(_reason(response)))


def ending(response: ModelResponse, is_limited_by_window: bool) -> Stopped | None:
    """`is_limited_by_window` says that nothing but the context window can have cut this reply off."""
    reason = _reason(response)
    if response.finish_reason == "content_filter":
        said = (response.provider_details or {}).get("refusal") or reason or "content_filter"
        return Stopped("refused", shorten(str(said), 500))
    if response.finish_reason != "length":
        return None
    if is_limited_by_window or stop_reasons.is_context_full(reason):
        return stop_reasons.CONTEXT_FULL
    return stop_reasons.CUT_OFF


def _reason(response: ModelResponse) -> str:
    return str((response.provider_details or {}).get("finish_reason") or "")


def _error_in(body: object) -> dict[str, object] | None:
    try:
        inner = (json.loads(body) if isinstance(body, str) else body)["error"]  # type: ignore[index]
    except (ValueError, TypeError, LookupError):
        return None
    return inner if isinstance(inner, dict) else {"message": inner} if inner else None
