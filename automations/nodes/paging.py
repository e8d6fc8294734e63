"""Fetching a paged API as a loop. The engine calls the node once for each page, with the last page's `next`."""

import re
from hashlib import sha256
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, unquote_plus, urlencode, urljoin, urlsplit

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.graph.fields import Integer, Verbatim
from automations.graph.nesting import DONE, EACH
from automations.graph.registry import RawSettings
from automations.net.http import Response
from automations.nodes.http import CallSettings, call, one_body, read_body
from automations.references.scope import MISSING, look
from automations.references.secrets import MASK
from automations.values import Json

Path = Annotated[str, Verbatim()]
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_NEXT = re.compile(r'rel\s*=\s*("[^"]*\bnext\b[^"]*"|next\b)', re.IGNORECASE)


class PagingSettings(CallSettings):
    items: Path = Field(
        default="", description='The path to the list in an answer, such as "data". The answer itself, if left out.'
    )
    by: Literal["link_header", "next_url", "cursor", "page", "offset"] = "link_header"
    next: Path = Field(
        default="", description='For next_url and cursor: its path. "data.-1.id" is the last element\'s id.'
    )
    parameter: str = Field(default="", description="The query parameter for the cursor, page or offset.")
    more: Path = Field(default="", description="The path to a flag that is false on the last page.")
    until: bool | None = Field(
        default=None, description="Read before each page but the first, as {{ vars.caught_up }}. True ends the loop."
    )
    first_page: Integer = 1
    max_pages: Integer = Field(default=1_000, ge=1, le=100_000)


class Page(BaseModel):
    items: list[Any]
    next: Any


def _is_complete(settings: RawSettings) -> None:
    one_body(settings)
    needs = {"next_url": ["next"], "cursor": ["next", "parameter"], "page": ["parameter"], "offset": ["parameter"]}
    if missing := [name for name in needs.get(str(settings.get("by")), ()) if not settings.get(name)]:
        raise ValueError(f"{missing[0]} is missing, and paging by {settings['by']} needs it.")


@automations.node("http.paginate", kind="loop", outputs=[EACH, DONE], check=_is_complete, takes_secrets=True)
def paginate(ctx: Context, settings: PagingSettings) -> Page:
    """Run the body once for each page of an API, with that page's list as the item."""
    number, last = ctx.page
    if number and settings.until:
        return Page(items=[], next=None)
    if number >= settings.max_pages:
        raise PermanentError(f"There are more pages than max_pages, which is {settings.max_pages:,}.")
    place = last["at"] if number else {"page": settings.first_page, "offset": 0}.get(settings.by)
    response = call(ctx, _request_for(settings, place))
    body = read_body(ctx, response)
    if not isinstance(items := _at(body, settings.items), list):
        raise PermanentError(f'items leads to {values.describe(items)}, and not to a list. It is "{settings.items}".')
    more = _at(body, settings.more) if settings.more else True
    if not isinstance(more, bool):
        raise PermanentError(f"more leads to {values.describe(more)}, and not to true or false.")
    following = _next(settings, response, body, place, len(items)) if more else None
    if following is None and settings.more and more and settings.by not in ("page", "offset"):
        promise = f'"{settings.more}" says that there is more'
        raise PermanentError(f"{promise}, but no next page is named. Check by and next.")
    if following is not None and following == place:
        raise PermanentError("The next page is the same as this one.")
    digest = sha256(values.encode(items).encode()).hexdigest()
    if number and items and digest == last["after"]:  # or the body would have its effects again, up to max_pages
        raise PermanentError("This page repeats the last one. Check parameter, or set more if the API repeats its end.")
    return Page(items=items, next=None if following is None else {"at": following, "after": digest})


def _request_for(settings: PagingSettings, place: Json) -> PagingSettings:
    if place is None:
        return settings
    first = urlsplit(settings.url.strip())
    if settings.by in ("cursor", "page", "offset"):
        # A URL that was pasted may have the parameter already, and many servers take the first of two.
        others = [pair for pair in first.query.split("&") if unquote_plus(pair.partition("=")[0]) != settings.parameter]
        bare = first._replace(query="&".join(others)).geturl()
        return settings.model_copy(update={"url": bare, "query": settings.query | {settings.parameter: place}})
    url = urlsplit(place)
    if (url.scheme, url.netloc.lower()) != (first.scheme, first.netloc.lower()):
        raise PermanentError("The next page is at another origin, to which the request's headers must not go.")
    # A secret that the service put in its link is masked, so ours is given again.
    given = parse_qsl(url.query, keep_blank_values=True)
    ours = dict(parse_qsl(first.query)) | settings.query
    again = {name: ours[name] for name, value in given if MASK in value and name in ours}
    if any(MASK in value for _, value in given):
        url = url._replace(query=urlencode([(name, value) for name, value in given if MASK not in value]))
    return settings.model_copy(update={"url": url.geturl(), "query": again})


def _next(settings: PagingSettings, response: Response, body: Json, place: Json, count: int) -> Json:
    if settings.by in ("page", "offset"):
        step = 1 if settings.by == "page" else count
        return place + step if count else None
    if settings.by == "link_header":
        found = next((url for url, rest in _LINK.findall(response.headers.get("link", "")) if _NEXT.search(rest)), None)
    else:
        found = _at(body, settings.next)
    if found in (None, "") or found is False:
        return None
    return found if settings.by == "cursor" else urljoin(response.url.url, values.to_text(found))


def _at(value: Json, path: str) -> Json:
    for key in path.split(".") if path else ():
        value = value[-1] if key == "-1" and isinstance(value, list) and value else look(value, key)
    return None if value is MISSING else value
