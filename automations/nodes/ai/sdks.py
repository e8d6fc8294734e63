"""The providers' SDKs, set up so that they have no key, no connection and no retries of their own."""

from urllib.parse import urlsplit

import httpx2
from pydantic_ai.models import Model

from automations import values
from automations.net import http
from automations.nodes.ai.provider import HOMES, Provider
from automations.nodes.ai.settings import ModelSettings

# Given none, an SDK would look for a key in the environment. `Provider` sends the real one.
_NO_KEY = "unused"


class Transport(httpx2.AsyncBaseTransport):
    """Keeps what happened, as each SDK wraps errors in its own way. It blocks: its event loop has no other work."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self.response: http.Response | None = None
        self.failure: Exception | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        path = request.url.raw_path.decode().removeprefix(urlsplit(self.provider.base).path)
        try:
            self.response = self.provider.post(path, request.headers, values.decode((await request.aread()).decode()))
        except Exception as error:
            self.failure = error
            raise
        return httpx2.Response(200, headers={"content-type": "application/json"}, content=self.response.body)


def connect(settings: ModelSettings, base_url: str, client: httpx2.AsyncClient) -> Model:
    build = {"anthropic": _anthropic, "google": _google}.get(settings.provider, _openai)
    return build(settings, base_url, client)


def _openai(settings: ModelSettings, base_url: str, client: httpx2.AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIChatModelSettings, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    sdk = AsyncOpenAI(api_key=_NO_KEY, base_url=base_url, http_client=client, max_retries=0)
    # OpenAI keeps what it is sent unless told not to. Other servers may refuse a field that they do not know.
    unstored = OpenAIChatModelSettings(openai_store=False)
    if settings.provider == "openai":
        return OpenAIResponsesModel(settings.model, provider=OpenAIProvider(openai_client=sdk), settings=unstored)
    profile = OpenAIModelProfile(
        supports_json_schema_output=True,
        native_output_requires_schema_in_instructions=True,
        openai_chat_supports_max_completion_tokens=False,
        openai_chat_supports_multiple_system_messages=False,
    )
    provider = OpenAICompatibleProvider(settings.provider, openai_client=sdk, profile=profile)
    is_openai = f".{urlsplit(base_url).hostname}".endswith(f".{urlsplit(HOMES['openai']).hostname}")
    return OpenAIChatModel(settings.model, provider=provider, settings=unstored if is_openai else None)


def _anthropic(settings: ModelSettings, base_url: str, client: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(api_key=_NO_KEY, base_url=base_url, http_client=client, max_retries=0)
    return AnthropicModel(settings.model, provider=AnthropicProvider(anthropic_client=sdk))


def _google(settings: ModelSettings, base_url: str, client: httpx2.AsyncClient) -> Model:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    once = HttpRetryOptions(attempts=1)
    provider = GoogleProvider(api_key=_NO_KEY, base_url=base_url, http_client=client, retry_options=once)
    return GoogleModel(settings.model, provider=provider)
