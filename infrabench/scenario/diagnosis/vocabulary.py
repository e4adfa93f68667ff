"""The terms of an analysis answer. The first four levels and six types come from AIOpsLab."""

import re
from collections.abc import Mapping, Sequence

Vocabulary = Mapping[str, Sequence[str]]

LEVELS: Vocabulary = {
    "hardware": ("physical", "device"),
    "operating-system": ("os", "kernel", "host", "system"),
    "virtualization": ("virtualisation", "container", "orchestration", "platform"),
    "application": ("app", "service", "software", "database", "middleware"),
    "network": ("networking", "fabric"),
}
TYPES: Vocabulary = {
    "misconfiguration": ("configuration", "config", "configuration-error", "config-drift"),
    "code-defect": ("bug", "code-bug", "bad-release", "regression"),
    "authentication-issue": ("authentication", "authorization", "auth", "credentials", "certificate"),
    "network/storage-issue": ("network-issue", "storage-issue", "network", "storage", "disk"),
    "operation-error": ("operator-error", "operational-error", "human-error"),
    "dependency-problem": ("dependency", "dependency-failure", "lock-contention", "contention"),
    "resource-exhaustion": ("resource", "resources", "exhaustion", "saturation", "overload", "capacity"),
    "process-failure": ("process", "crash", "hang", "crash-loop"),
    "hardware-failure": ("power", "power-loss", "power-failure", "device-failure"),
    "data-corruption": ("corruption", "data-loss"),
}


def look_up(word: str, vocabulary: Vocabulary) -> str | None:
    """Ignore letter case, spaces and punctuation. A name has priority over an alias."""
    for name in vocabulary:  # two nodes may differ only in punctuation, as db1-11 and db11-1 do
        if name.lower() == word.strip().lower():
            return name
    names = {_normalized(alias): name for name, aliases in vocabulary.items() for alias in aliases}
    return (names | {_normalized(name): name for name in vocabulary}).get(_normalized(word))


def _normalized(word: str) -> str:
    return re.sub(r"[\W_]+", "", word.lower())
