"""The way to a provider. Its SDK words each request, and we send it, so that it passes the guard."""

from collections.abc import Mapping

from automations import Context, PermanentError
from automations.net import http
from automations.nodes.ai.settings import ModelSettings
from automations.nodes.integrations.base import Service, field
from automations.values import Json

HOMES = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
}
_KEY_HEADERS = {"anthropic": "x-api-key", "google": "x-goog-api-key"}
# An SDK's other headers may come from the worker's environment, as keys and account ids do.
_PROTOCOL_HEADERS = ("accept", "anthropic-beta", "anthropic-version")


class Provider(Service):
    name = "model provider"
    changing = ()  # asking twice only costs tokens

    def __init__(self, ctx: Context, settings: ModelSettings) -> None:
        super().__init__(ctx, settings.base_url or HOMES[settings.provider])
        self.home, self.seconds = HOMES.get(settings.provider), settings.timeout_seconds
        if settings.api_key:
            key, header = self.secret(settings.api_key), _KEY_HEADERS.get(settings.provider)
            self.headers = {header: key} if header else {"authorization": f"Bearer {key}"}

    def post(self, path: str, headers: Mapping[str, str], body: Json) -> http.Response:
        self.headers |= {name: headers[name] for name in _PROTOCOL_HEADERS if name in headers}
        return self.call("POST", path, body)

    def check(self, response: http.Response) -> None:
        if response.status == 429 and field(response, "error", "code") == "insufficient_quota":
            raise PermanentError(response.failure())  # waiting buys no credit
        super().check(response)
