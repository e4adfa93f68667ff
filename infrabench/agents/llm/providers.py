"""The providers that the built-in loop can use, and the variables that hold their keys and addresses."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from infrabench.agents.model_options import ModelOptions


@dataclass(frozen=True)
class Provider:
    # The first variable that is set counts.
    keys: tuple[str, ...]
    url: str
    # Its name in the price table. None for a server that the user runs.
    priced_as: str | None
    needs_url: bool = False
    # The variables that a worker needs, beside the keys and the URL.
    prefixes: tuple[str, ...] = ()

    def key(self, variables: Mapping[str, str]) -> str | None:
        return next((variables[name].strip() for name in self.keys if variables.get(name)), None)


PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
        "anthropic",
        prefixes=("ANTHROPIC_",),
    ),
    "azure": Provider(("AZURE_OPENAI_API_KEY",), "AZURE_OPENAI_ENDPOINT", "azure", needs_url=True),
    # The AWS SDK finds the credentials, which need not be in a variable.
    "bedrock": Provider((), "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "aws", prefixes=("AWS_",)),
    "deepseek": Provider(("DEEPSEEK_API_KEY",), "DEEPSEEK_BASE_URL", "deepseek"),
    "google": Provider(("GEMINI_API_KEY", "GOOGLE_API_KEY"), "GOOGLE_GEMINI_BASE_URL", "google"),
    "llama-cpp": Provider(("LLAMA_API_KEY",), "LLAMA_BASE_URL", None, needs_url=True),
    "moonshot": Provider(("MOONSHOT_API_KEY",), "MOONSHOT_BASE_URL", "moonshotai"),
    "ollama": Provider(("OLLAMA_API_KEY",), "OLLAMA_BASE_URL", None, needs_url=True),
    "openai": Provider(("OPENAI_API_KEY",), "OPENAI_BASE_URL", "openai", prefixes=("OPENAI_",)),
    "openrouter": Provider(("OPENROUTER_API_KEY",), "OPENROUTER_BASE_URL", "openrouter"),
    "vllm": Provider(("VLLM_API_KEY",), "VLLM_BASE_URL", None, needs_url=True),
}


@dataclass(frozen=True)
class ModelChoice:
    """The key is not here. The agent's process reads it from its variables."""

    provider: str
    model: str
    base_url: str | None = None
    options: ModelOptions = field(default_factory=dict)
