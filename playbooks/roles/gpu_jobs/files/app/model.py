"""A logistic model over bags of tokens, and the form in which it and its data are stored."""

import hashlib
import json
import math
from collections.abc import Sequence
from typing import Any

VOCABULARY = 512


def predict(weights: Sequence[float], tokens: Sequence[int]) -> float:
    return 1 / (1 + math.exp(-max(-30, min(30, sum(weights[token] for token in tokens)))))


def gradient(weights: Sequence[float], batch: Sequence[tuple[Sequence[int], int]]) -> list[float]:
    slopes = [0.0] * len(weights)
    for tokens, label in batch:
        error = predict(weights, tokens) - label
        for token in tokens:
            slopes[token] += error
    return slopes


def seal(content: Any) -> bytes:
    """A line with the SHA-256 of the rest, which is JSON."""
    body = json.dumps(content).encode()
    return hashlib.sha256(body).hexdigest().encode() + b"\n" + body


def unseal(data: bytes) -> Any:
    checksum, _, body = data.partition(b"\n")
    if hashlib.sha256(body).hexdigest().encode() != checksum:
        raise ValueError("its checksum does not match")
    return json.loads(body)
