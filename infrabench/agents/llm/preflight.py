"""One small request, which proves the key, the model's name, the model's options and tool calling."""

import re
import time
import warnings

from pydantic_ai.exceptions import UnsupportedSettingWarning

from infrabench.agents.llm import models
from infrabench.agents.llm.conversation import Conversation, Retries
from infrabench.agents.llm.failures import Failure
from infrabench.agents.llm.providers import PROVIDERS, ModelChoice
from infrabench.core.errors import HostError, InputError
from infrabench.core.text import shorten

_TOOL = {
    "name": "report_ready",
    "description": "Report that you are ready.",
    "parameters": {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]},
}
# A model that can call tools may still answer with text, by chance.
_TRIES = 3
_RETRIES = Retries(3, 90, lambda seconds, _: time.sleep(seconds))


def check(choice: ModelChoice) -> None:
    """Raises `InputError` for what the user must correct, and `HostError` for an outage."""
    try:
        conversation = Conversation(choice, "Answer only with tool calls.", [_TOOL], _RETRIES)
    except Exception as error:
        raise InputError(_advice(choice, Failure("rejected", str(error)))) from None
    for _ in range(_TRIES):
        conversation.tell(f"Call {_TOOL['name']} now.")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UnsupportedSettingWarning)
            try:
                turn = conversation.ask()
            except Failure as failure:
                raise (HostError if failure.kind == "outage" else InputError)(
                    _advice(choice, failure)
                ) from None
        _require_options_sent(choice, conversation, caught)
        if turn.calls:
            return
    if turn.ending and turn.ending.ending == "cut-off" and "max_output_tokens" in choice.options:
        raise InputError("the model's reply was cut off before a tool call; raise max_output_tokens")
    raise InputError(
        f"the model called no tool in {_TRIES} tries, and said {shorten(turn.reply.message, 100)!r}; "
        "choose a model that can call tools, and turn tool calling on in its server"
    )


def _require_options_sent(
    choice: ModelChoice, conversation: Conversation, caught: list[warnings.WarningMessage]
) -> None:
    """The library leaves out what a model would refuse. The result must not record such an option."""
    for key in choice.options:
        for warning in caught:
            if key != "api" and re.search(rf"['`]{key}['`]", str(warning.message)):
                raise InputError(
                    f"--model-option {key} would have no effect; leave it out. {warning.message}"
                )
        if key in models.unsent_options(conversation.model):
            raise InputError(f"--model-option {key} would have no effect on this model; leave it out")


def _advice(choice: ModelChoice, failure: Failure) -> str:
    keys = PROVIDERS[choice.provider].keys
    key = f"${keys[0]}" if keys else "the AWS credentials and $AWS_REGION"
    if failure.kind == "outage":
        remedy = f"check that {choice.base_url or 'the provider'} is up, and try again"
    elif failure.status in (401, 403):
        remedy = f"check {key}"
    elif failure.status == 404:
        remedy = "check the model's name" + (
            f", and the address {choice.base_url}" if choice.base_url else ""
        )
    else:
        remedy = f"check {key}, the model's name and its options"
    return f"a test request failed: {failure.message.rstrip('.')}; {remedy}"
