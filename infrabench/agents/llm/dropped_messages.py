"""Notices from the token counts that a server drops old messages without an error, as Ollama does."""

from infrabench.results.transcript import Tokens

# A router may send two requests to servers that count a little differently.
_TOLERANCE = 0.95


class PromptSize:
    """The fewest tokens that the next prompt can have."""

    def __init__(self) -> None:
        self._least = 0.0
        # Some providers remove the reasoning of earlier turns once the user speaks again.
        self._removable = 0

    def add(self, text: str, is_from_user: bool = False) -> None:
        self._least += len(text.split()) / 2  # a word is nearly always at least one token
        if is_from_user:
            self._least, self._removable = self._least - self._removable, 0

    def shortfall(self, tokens: Tokens | None) -> str:
        """Takes the provider's count for a request. Returns a warning if that is too low."""
        if not (tokens and tokens.input):
            return ""
        least, self._least = self._least, tokens.input
        self._removable += tokens.output
        if tokens.input >= least * _TOLERANCE:
            return ""
        return (
            f"the model's server dropped part of the conversation: it counted {tokens.input} tokens, and got "
            f"at least {least:.0f}; give it a larger context window (for Ollama, OLLAMA_CONTEXT_LENGTH)"
        )
