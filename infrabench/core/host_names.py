"""The names that a node answers to. Letter case never matters in them."""

import re
from collections.abc import Collection


def short_name(name: str, nodes: Collection[str]) -> str:
    """The part before the first dot. It is empty if there is no dot, or if that part cannot name one node."""
    short, dot, _ = name.partition(".")
    namesakes = [node for node in nodes if node.partition(".")[0].lower() == short.lower()]
    return short if dot and len(namesakes) == 1 and not is_number(short) else ""


def is_number(label: str) -> bool:
    """Programs such as ssh read a number as an IPv4 address."""
    return bool(re.fullmatch(r"\d+|0x[\da-f]+", label, re.IGNORECASE))


def spellings(name: str, nodes: Collection[str]) -> list[str]:
    """The node's name and its short name, each also for the management network."""
    return [word + ending for word in (name, short_name(name, nodes)) if word for ending in ("", "-mgmt")]


def find_node(word: str, nodes: Collection[str]) -> str | None:
    """The node that an operator means by `word`."""
    wanted = word.lower().removesuffix("-mgmt")
    for node in nodes:
        if wanted == node.lower() or (wanted == node.partition(".")[0].lower() and short_name(node, nodes)):
            return node
    return None


def mentioned(text: str, nodes: Collection[str]) -> set[str]:
    """The nodes that a message names. `db-1` is not named by `db-10`."""
    words = {word.rstrip(".").removesuffix("-bmc") for word in re.findall(r"[A-Za-z0-9][\w.-]*", text)}
    return {node for word in words if (node := find_node(word, nodes))}
