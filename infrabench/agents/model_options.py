"""The keys of `--model-option`, and the values that each may have."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from infrabench.core.errors import InputError
from infrabench.core.text import suggest

ModelOptions = Mapping[str, Any]


class _Options(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    top_k: int | None = Field(None, ge=1)
    seed: int | None = None
    max_output_tokens: int | None = Field(None, ge=1)
    parallel_tool_calls: bool | None = None
    api: Literal["responses", "chat"] | None = None
    extra_body: dict[str, JsonValue] | None = None


KEYS = tuple(_Options.model_fields)


def parse(*sources: Sequence[str] | ModelOptions) -> ModelOptions:
    """Each source is a mapping, or a list of KEY=VALUE. A later value replaces an earlier one."""
    values: dict[str, Any] = {}
    for source in sources:
        for key, value in source.items() if isinstance(source, Mapping) else map(_split, _listed(source)):
            name = str(key).strip().lower().replace("-", "_")
            if name not in KEYS:
                raise InputError(f"--model-option: there is no key {name[:40]!r}; {suggest(name, KEYS)}")
            values[name] = _checked(name, value)
    return dict(sorted(values.items()))


def require_among(options: ModelOptions, taken: Collection[str], agent: str) -> None:
    for key in sorted(options.keys() - taken):
        raise InputError(f"--model-option: {agent} has no setting for {key}; it takes {', '.join(taken)}")


def _listed(source: Sequence[str]) -> Sequence[str]:
    return [source] if isinstance(source, str) else source


def _split(word: str) -> tuple[str, str]:
    key, equals, value = word.partition("=")
    if not equals:
        raise InputError(f"--model-option: {key[:40]!r} has no value; write it like effort=high")
    return key, value


def _checked(key: str, value: object) -> object:
    try:
        if isinstance(value, str):
            value = json.loads(value) if key == "extra_body" else value.strip().lower()
        if isinstance(value, bool) and key != "parallel_tool_calls":
            value = str(value)  # YAML reads `off` as False, which would pass for the number 0
        return getattr(_Options.model_validate({key: "" if value is None else value}), key)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input should", "the value must")
    except (ValueError, RecursionError):
        problem = 'the value must be a JSON object, such as {"min_p": 0.05}'
    raise InputError(f"--model-option: {key}: {problem}")
