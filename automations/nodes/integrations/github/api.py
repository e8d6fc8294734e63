"""What GitHub's nodes share: a repository, its paging and its rate limits."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlencode, urljoin

from pydantic import AliasPath, BaseModel, BeforeValidator, Field

from automations import Context
from automations.graph.fields import Integer, SecretName
from automations.net.http import Response
from automations.nodes.integrations.base import Service, field
from automations.nodes.integrations.text import Markup, Mentions, matching, without_markdown, without_mentions
from automations.values import Json

API = "https://api.github.com"
MAX_TITLE, MAX_BODY = 256, 65_536
# Issues can be few among very many pull requests, and a step has to end.
MAX_PAGES = 25

_NEXT = re.compile(r'<([^<>]+)>;\s*rel="next"')


def _each(key: str) -> BeforeValidator:
    def pick(found: Json) -> Json:
        return [each.get(key) if isinstance(each, dict) else each for each in found] if isinstance(found, list) else []

    return BeforeValidator(pick)


Labels = Annotated[list[str], _each("name")]


Repo = Annotated[str, matching(r"[\w-]+/(?!\.\.?$)[\w.-]+", 'it as "owner/name"')]


class InRepo(BaseModel):
    secret: SecretName = Field(description="An access token.")
    repo: Repo = Field(description="As owner/name.")


class Numbered(InRepo):
    number: Integer = Field(ge=1, description="Of the issue or pull request.")


class Writing(InRepo):
    markup: Markup = False
    mentions: Mentions = False


class Listing(InRepo):
    state: Literal["open", "closed", "all"] = "open"
    limit: Integer = Field(default=100, ge=1, le=1_000)


class Item(BaseModel):
    """What an issue and a pull request have in common."""

    number: int
    title: str
    body: str | None = None
    state: str
    url: str = Field(validation_alias="html_url")
    author: str | None = Field(default=None, validation_alias=AliasPath("user", "login"))
    labels: Labels = []
    assignees: Annotated[list[str], _each("login")] = []
    created_at: str | None = None
    updated_at: str | None = None
    closed_at: str | None = None


Found = TypeVar("Found", bound=Item)


class GitHub(Service):
    name = "GitHub"

    def __init__(self, ctx: Context, settings: InRepo) -> None:
        super().__init__(ctx, API)
        self.repo = f"/repos/{settings.repo}"
        self.headers = {
            "authorization": f"Bearer {self.secret(settings.secret)}",
            "accept": "application/vnd.github+json",
            "x-github-api-version": "2022-11-28",
        }

    def send(self, method: str, url: str, body: Json = None) -> Response:
        response = super().send(method, url, body)
        if response.status in (301, 307, 308) and "location" in response.headers:  # renamed or transferred
            return super().send(method, urljoin(url, response.headers["location"]), body)
        return response

    def wait(self, response: Response) -> float | None:
        if response.status not in (403, 429):
            return None
        seconds = self.until_reset(response, "x-ratelimit")
        # Any other 403 is a right that the token lacks.
        is_limit = "retry-after" in response.headers or "rate limit" in str(field(response, "message")).lower()
        return seconds if seconds or is_limit or response.status == 429 else None

    def title(self, text: str | None) -> str | None:
        self.check_length("title", len(text or ""), MAX_TITLE)
        return text

    def body(self, text: str | None, settings: Writing) -> str | None:
        if text is None:
            return None
        text = text if settings.markup else without_markdown(text)
        text = text if settings.mentions else without_mentions(text)
        self.check_length("body", len(text), MAX_BODY)
        return text

    def collect(
        self, shape: type[Found], path: str, settings: Listing, filters: Mapping[str, str]
    ) -> tuple[list[Found], bool]:
        """Up to the limit, and whether there are more."""
        query = {"state": settings.state, "per_page": 100} | {name: value for name, value in filters.items() if value}
        url = f"{self.base}{self.repo}{path}?{urlencode(query)}"
        found: dict[int, Found] = {}  # by number, as a new item pushes one that was seen onto the next page
        for _ in range(MAX_PAGES):
            response = self.send("GET", url)
            self.check(response)
            for raw in self.read(list[dict[str, Json]], response):
                if "pull_request" not in raw:  # the mark of a pull request in a list of issues
                    item = self.convert(shape, raw, response)
                    found[item.number] = item
            following = _NEXT.search(response.headers.get("link", ""))
            if len(found) > settings.limit or not following:
                break
            url = following[1]
        return list(found.values())[: settings.limit], len(found) > settings.limit or bool(following)
