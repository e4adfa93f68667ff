"""Checks a document against the published JSON Schema. Each error message names a remedy."""

import functools
import json
from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from infrabench import plugins
from infrabench.core.text import shorten, suggest
from infrabench.scenario.device_keys import device_of
from infrabench.scenario.document import Document, Place, typed
from infrabench.scenario.fault_keys import fault_schema
from infrabench.scenario.keys import schema_of

if TYPE_CHECKING:
    from jsonschema import ValidationError

# It lacks the keys of faults and devices, which `scenario_schema` adds.
_FILE = Path(__file__).with_name("scenario.schema.json")

MAX_ITEMS = 256
NO_VALUE = "it has no value; set it, or remove it"
# If one of these lists is missing, everything is selected.
_EMPTY_MEANS_ALL = ("nodes", "peers", "scenarios", "layers", "difficulties", "problems")

_TYPES = {
    "object": "a mapping of keys to values",
    "array": "a list, such as [a, b]",
    "string": "text; put it in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
}
_BOUNDS = {
    "minimum": "use at least {}",
    "maximum": "use at most {}",
    "exclusiveMinimum": "use more than {}",
    "minItems": "list at least {}",
    "maxItems": "list at most {}",
    "minLength": "write at least {} characters",
    "minProperties": "give at least {} key",
    "maxProperties": "give at most {} key(s)",
    "const": "this release reads only {}",
    "uniqueItems": "list each item once",
}


def scenario_schema(only: Container[str] | None = None) -> dict[str, Any]:
    """The complete schema. With `only`, other faults and devices get no keys, and so are not imported."""
    schema, kinds = _read(_FILE), plugins.names("faults")
    branches = [
        {"if": {"required": ["kind"], "properties": {"kind": {"const": kind}}}, "then": fault_schema(kind)}
        for kind in kinds
        if only is None or kind in only
    ]
    fault = {"type": "object", "required": ["kind"], "properties": {"kind": {"enum": kinds}}}
    devices = {
        name: schema_of(device_of(name)) if only is None or name in only else {}
        for name in plugins.names("devices")
    }
    nodes = schema["properties"]["nodes"]
    node = nodes["items"] | {"properties": nodes["items"]["properties"] | devices}
    return schema | {
        "properties": schema["properties"] | {"nodes": nodes | {"items": node}},
        "$defs": schema["$defs"] | {"fault": fault | {"allOf": branches}},
    }


@functools.cache
def _read(file: Path) -> dict[str, Any]:
    schema: dict[str, Any] = json.loads(file.read_text())
    return schema


def _plugin_names(value: Any) -> Iterator[str]:
    """Yield every word that may name a plugin: each key, and each value of `kind`."""
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (str(item) if key.lower() == "kind" else key).lower()
        yield from _plugin_names(item)
    for item in value if isinstance(value, list) else ():
        yield from _plugin_names(item)


def respelled(document: Document) -> Document:
    """Return a scenario with its keywords in the schema's letter case, without checking it."""
    schema = scenario_schema(only=set(_plugin_names(document.data)))
    return replace(document, data=_respell(document, document.data, schema, (), schema["$defs"]))


def conform(document: Document, definition: str | None = None, file: Path | None = None) -> Document:
    """Return the document with its keywords in the schema's letter case, or raise its first error.

    The schema is the scenario's, or one of its `$defs`, or the one in `file`.
    """
    from jsonschema import Draft202012Validator  # slow to import, and a supervisor validates nothing

    whole = _read(file) if file else scenario_schema(only=set(_plugin_names(document.data)))
    definitions = whole.get("$defs", {})
    schema = definitions[definition] | {"$defs": definitions} if definition else whole
    document = replace(document, data=_respell(document, document.data, schema, (), definitions))
    errors = [_cause(error) for error in Draft202012Validator(schema).iter_errors(document.data)]
    if errors:
        # A mistyped key also makes a required key go missing. Report the typo.
        error = min(errors, key=lambda error: error.validator != "additionalProperties")
        raise document.error(*_explain(error))
    return document


def _respell(
    document: Document, value: Any, schema: dict[str, Any], place: Place, defs: dict[str, Any]
) -> Any:
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name == "name" and isinstance(value, str):
            return value.lower()
        schema = defs[name]
    for option in schema.get("anyOf", ()):
        value = _respell(document, value, option, place, defs)
    if isinstance(value, str):
        if schema.get("type") in ("integer", "number", "boolean"):  # written in quotes
            return value if typed(value) is None else typed(value)
        return next((word for word in schema.get("enum", ()) if str(word).lower() == value.lower()), value)
    if isinstance(value, list) and "items" in schema:
        if len(value) > MAX_ITEMS:  # before the validator, whose test for repeats is quadratic
            raise document.error(place, f"{len(value)} items; list at most {MAX_ITEMS}")
        return [
            _respell(document, item, schema["items"], (*place, at), defs) for at, item in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    known = schema.get("properties", {})
    others = schema.get("additionalProperties")
    result: dict[str, Any] = {}
    for written, item in value.items():
        key = written.lower() if written.lower() in known else written
        if key in result:
            raise document.error((*place, written), "duplicate key, in another letter case; keep one")
        if item is None and key in known:
            if _resolved(known[key], defs).get("type") not in ("array", "object") or key in _EMPTY_MEANS_ALL:
                raise document.error((*place, written), NO_VALUE)
            continue  # a section whose entries are all commented out
        if item is None and place[-1:] == ("with",):
            raise document.error((*place, written), NO_VALUE)
        inner = known.get(key, others if isinstance(others, dict) else {})
        result[key] = _respell(document, item, inner, (*place, key), defs)
    for branch in schema.get("allOf", ()):
        if result.get("kind") == branch["if"]["properties"]["kind"]["const"]:
            return _respell(document, result, branch["then"], place, defs)
    return result


def _resolved(schema: Any, defs: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(schema, dict):
        return {}
    return defs[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _cause(error: "ValidationError") -> "ValidationError":
    """For a failed `anyOf`, return the error of the option that is closest to what was written."""
    if not error.context:
        return error
    options = [option for option in error.context if option.validator != "type" or option.relative_path]
    first = error.context[0]
    if isinstance(error.instance, dict) and options:
        first = min(options, key=lambda option: option.validator != "additionalProperties")
    return _cause(first)


def _explain(error: "ValidationError") -> tuple[Place, str]:
    place: Place = tuple(error.absolute_path)
    rule: Any = error.validator_value
    schema: Any = error.schema
    value: Any = error.instance
    shown = shorten(repr(value), 60)
    match error.validator:
        case "additionalProperties":
            key = next(key for key in value if key not in schema["properties"])
            return (*place, key), f"unknown key; {suggest(key, schema['properties'])}"
        case "required":
            return place, f"{next(key for key in rule if key not in value)!r} is missing; add it"
        case "enum":
            return place, f"{shown} is not allowed; {suggest(str(value), map(str, rule))}"
        case "type":
            wanted = _TYPES[rule if isinstance(rule, str) else rule[0]]
            return place, f"found {'nothing' if value is None else shown}; write {wanted}"
        case "pattern":
            if "propertyNames" in error.absolute_schema_path:
                place = (*place, value)
            return place, f"{shown} has the wrong form; expected: {schema.get('description', rule)}"
        case keyword:
            remedy = _BOUNDS.get(str(keyword), f"its {keyword} must be {{}}")
            return place, f"{shown} is not allowed; {remedy.format(rule)}"
