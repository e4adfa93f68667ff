"""Golden files: what users see, frozen. A release may add to them, and may change or remove nothing.

`UPDATE_GOLDEN=1 pytest ...` rewrites the files. Review the diff: it must hold only additions.
"""

import json
import os

from support import ROOT

GOLDEN = ROOT / "tests/data/golden"


def assert_frozen(name, actual):
    path = GOLDEN / name
    is_text = isinstance(actual, str)
    if os.environ.get("UPDATE_GOLDEN"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(actual if is_text else json.dumps(actual, indent=1) + "\n")
    if is_text:
        assert lost_words(path.read_text(), actual) == [], f"{name} has changed"
    else:
        assert list(differences(json.loads(path.read_text()), actual)) == [], f"{name} has changed"


def lost_words(frozen, actual):
    """The first frozen words that `actual` lacks. Spaces do not count: a new option moves the columns."""
    left, words = iter(actual.split()), frozen.split()
    return next((words[at : at + 8] for at, word in enumerate(words) if word not in left), [])


def differences(frozen, actual, place="$"):
    """A mapping may have gained keys. Everything else must be equal."""
    if isinstance(frozen, dict) and isinstance(actual, dict):
        for key, value in frozen.items():
            if key in actual:
                yield from differences(value, actual[key], f"{place}.{key}")
            else:
                yield f"{place}.{key} is gone"
    elif isinstance(frozen, list) and isinstance(actual, list) and len(frozen) == len(actual):
        for at, pair in enumerate(zip(frozen, actual, strict=True)):
            yield from differences(*pair, f"{place}[{at}]")
    elif frozen != actual:
        yield f"{place} was {frozen!r}, and is {actual!r}"


def masked(data, keys):
    """Replace the values that differ from run to run with the names of their types."""
    if isinstance(data, dict):
        return {key: _shape(value) if key in keys else masked(value, keys) for key, value in data.items()}
    return [masked(item, keys) for item in data] if isinstance(data, list) else data


def _shape(value):
    if isinstance(value, dict):
        return {key: _shape(inner) for key, inner in value.items()}
    return {str: "<text>", int: "<number>", float: "<number>", list: "<list>"}.get(type(value), value)
