"""Models' prices, from the table that the installed genai-prices package holds. Nothing is fetched."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

_KINDS = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")


def rates(provider: str | None, model: str | None, prompt_tokens: int = 0) -> list[float] | None:
    """Dollars for a million input, output, cache-read and cache-write tokens. None if they are not listed.

    Some models charge more for all tokens of a request with a long prompt.
    """
    if not model:
        return None
    from genai_prices.data_snapshot import get_snapshot  # loading the table takes half a second

    for name in (model, model.removeprefix(f"{provider}/")):  # opencode writes PROVIDER/MODEL
        with suppress(LookupError):
            _, entry = get_snapshot().find_provider_model(name, None, provider, None)
            prices = entry.get_prices(datetime.now(UTC))
            listed = [getattr(prices, kind) for kind in _KINDS]
            if listed[0] is not None:
                return [_at(listed[0] if rate is None else rate, prompt_tokens) for rate in listed]
    return None


def provider_at(base_url: str | None, otherwise: str | None) -> str | None:
    """The provider whose API has this address. Any other address is taken for a proxy to `otherwise`."""
    if not base_url:
        return otherwise
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider(None, None, base_url).id
    except LookupError:
        return otherwise


def _at(rate: Any, prompt_tokens: int) -> float:
    passed = [tier.price for tier in getattr(rate, "tiers", ()) if prompt_tokens > tier.start]
    return float(passed[-1] if passed else getattr(rate, "base", rate))
