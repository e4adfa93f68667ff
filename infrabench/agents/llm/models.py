"""Builds pydantic-ai's model for a `ModelChoice`. Only the chosen provider's SDK is imported."""

import os
from contextlib import suppress
from typing import Any, cast
from urllib.parse import urlsplit

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from infrabench.agents.llm.providers import PROVIDERS, ModelChoice

_REQUEST_S = 600
# For servers that ask for none.
_NO_KEY = "none"
# The options that each API has no field for. The library leaves them out without a warning.
_UNSENT = {
    "AnthropicModel": ("seed",),
    "BedrockConverseModel": ("seed", "parallel_tool_calls", "extra_body"),
    "GoogleModel": ("parallel_tool_calls", "extra_body"),
    "OpenAIResponsesModel": ("top_k", "seed"),
    "OpenRouterModel": ("top_k",),
    "TolerantChatModel": ("top_k",),
}


def candidates(choice: ModelChoice) -> list[Model]:
    """The model on each API that its server may have, with the best API first."""
    key = PROVIDERS[choice.provider].key(os.environ) or _NO_KEY
    match choice.provider:
        case "anthropic":
            return [_anthropic(choice)]
        case "google":
            from pydantic_ai.models.google import GoogleModel
            from pydantic_ai.providers.google import GoogleProvider

            return [GoogleModel(choice.model, provider=GoogleProvider(api_key=key, base_url=choice.base_url))]
        case "bedrock":
            return [_bedrock(choice)]
        case "openrouter":
            from pydantic_ai.models.openrouter import OpenRouterModel
            from pydantic_ai.providers.openrouter import OpenRouterProvider

            router = OpenRouterProvider(api_key=key, base_url=choice.base_url)
            return [OpenRouterModel(choice.model, provider=router)]
        case "openai" | "azure":
            return _openai(choice, key)
    return [_chat(choice, _compatible_provider(choice, key))]


def settings(choice: ModelChoice) -> ModelSettings:
    names = {"effort": "thinking", "max_output_tokens": "max_tokens"}
    given = {names.get(key, key): value for key, value in choice.options.items() if key != "api"}
    if given.get("thinking") == "none":
        given["thinking"] = False
    # The loop retries by itself, because the agent's clock must stop while it waits.
    ours = {} if choice.provider == "bedrock" else {"max_retries": 0, "timeout": _REQUEST_S}
    return cast("ModelSettings", {"cache": True, **ours, **given})


def unsent_options(model: Model) -> tuple[str, ...]:
    thinks = model.profile.get("supports_thinking") or model.profile.get("thinking_always_enabled")
    return _UNSENT[type(model).__name__] + (() if thinks else ("effort",))


def _anthropic(choice: ModelChoice) -> Model:
    import anthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    key = None if PROVIDERS["anthropic"].key(os.environ) else _NO_KEY
    # Later versions of the API have no sampling options.
    samples = choice.options.keys() & {"temperature", "top_p", "top_k"}
    headers = {"anthropic-version": "2023-06-01"} if samples else None
    client = anthropic.AsyncAnthropic(api_key=key, base_url=choice.base_url, default_headers=headers)
    provider = AnthropicProvider(anthropic_client=client)
    # This API wants a limit on the reply. If the library does not know the model's own, the API may.
    known: Any = provider.model_profile(choice.model) or {}
    longest = known.get("anthropic_max_output_tokens")
    if not (longest or "max_output_tokens" in choice.options):
        with suppress(anthropic.AnthropicError, AttributeError, ValueError):
            catalogue = anthropic.Anthropic(api_key=key, base_url=choice.base_url, timeout=20).models
            longest = catalogue.retrieve(choice.model).max_tokens
    profile: Any = {
        "anthropic_max_output_tokens": longest,
        "anthropic_rejects_max_tokens_beyond_context_window": False,  # else the limit would be 4096
    }
    return AnthropicModel(choice.model, provider=provider, profile=profile)


def _bedrock(choice: ModelChoice) -> Model:
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    os.environ["AWS_MAX_ATTEMPTS"] = "1"
    provider = BedrockProvider(
        base_url=choice.base_url, region_name=os.environ.get("AWS_REGION"), aws_read_timeout=_REQUEST_S
    )
    return BedrockConverseModel(choice.model, provider=provider)


def _openai(choice: ModelChoice, key: str) -> list[Model]:
    """OpenAI's reasoning models need the Responses API for tools. Many other servers lack that API."""
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    url = choice.base_url or ""
    provider: AzureProvider | OpenAIProvider
    if choice.provider == "azure":
        # The v1 API needs no `api-version`.
        endpoint = url.rstrip("/").removesuffix("/v1").removesuffix("/openai")
        os.environ.pop("OPENAI_API_VERSION", None)
        provider = AzureProvider(azure_endpoint=f"{endpoint}/openai/v1", api_key=key)
    else:
        provider = OpenAIProvider(url or None, key)
    profile: Any = provider.model_profile(choice.model) or {}
    reasons = bool(profile.get("openai_supports_encrypted_reasoning_content"))
    # Reasoning goes back encrypted. For a name that the library does not know, such as an Azure deployment's,
    # it goes back by its id, and so the provider must store it.
    stored = OpenAIResponsesModelSettings(openai_store=not reasons, openai_send_reasoning_ids=True)
    apis: dict[str, Model] = {
        "responses": OpenAIResponsesModel(
            choice.model, provider=provider, profile=_with_effort(choice), settings=stored
        ),
        "chat": _chat(choice, provider),
    }
    if api := choice.options.get("api"):
        return [apis[api]]
    if not url or (urlsplit(url).hostname or "").endswith("api.openai.com"):
        return [apis["responses"]]
    order = ("responses", "chat") if reasons or choice.provider == "azure" else ("chat", "responses")
    return [apis[api] for api in order]


def _compatible_provider(choice: ModelChoice, key: str) -> Any:
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.moonshotai import MoonshotAIProvider
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
    from pydantic_ai.providers.vllm import VLLMProvider

    if choice.provider == "llama-cpp":
        return OpenAICompatibleProvider(choice.provider, base_url=choice.base_url or "", api_key=key)
    kinds: dict[str, Any] = {
        "deepseek": DeepSeekProvider,
        "moonshot": MoonshotAIProvider,
        "ollama": OllamaProvider,
        "vllm": VLLMProvider,
    }
    return kinds[choice.provider](base_url=choice.base_url, api_key=key)


def _chat(choice: ModelChoice, provider: Any) -> Model:
    from infrabench.agents.llm.chat_model import TolerantChatModel

    return TolerantChatModel(choice.model, provider=provider, profile=_with_effort(choice))


def _with_effort(choice: ModelChoice) -> Any:
    """The library would drop the effort of a model that it does not know. Let the server judge instead."""
    return {"supports_thinking": True} if "effort" in choice.options else None
