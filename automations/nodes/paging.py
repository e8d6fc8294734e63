"""Fetching a paged API as a loop. The engine calls the node once for each page, with the last page's `next`."""

import re
from hashlib import sha256
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, unquote_plus, urlencode, urljoin, urlsplit

from pydantic import AfterValidator, BaseModel, Field

import automations
from automations import Context, PermanentError, values
from automations.graph.fields import Integer, Verbatim
from automations.graph.nesting import DONE, EACH
from automations.graph.registry import RawSettings
from automations.net.http import Response
from automations.net.urls import parse_target
from automations.nodes import page_paths
from automations.nodes.http import CallSettings, call, one_body, read_body
from automations.references.scope import MISSING
from automations.references.secrets import MASK
from automations.values import Json


def _path(text: str) -> str:
    page_paths.steps(text)
    return text


Path = Annotated[str, AfterValidator(_path), Verbatim()]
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
    parameter: str = Field(default="", description="Its name for the cursor, page or offset. In a JSON body, its path.")
    parameter_in: Literal["query", "body"] | None = Field(
        default=None, description="If left out: the body if that has the parameter, and otherwise the query."
    )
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
    if settings.get("parameter_in") == "body" and ("text" in settings or settings.get("method", "GET") == "GET"):
        raise ValueError("To send the parameter in the body, choose a method such as POST, with json or form.")


@automations.node("http.paginate", kind="loop", outputs=[EACH, DONE], check=_is_complete, takes_secrets=True)
def paginate(ctx: Context, settings: PagingSettings) -> Page:
    """Run the body once for each page of an API, with that page's list as the item."""
    number, last = ctx.page
    if number and settings.until:
        return Page(items=[], next=None)
    if number >= settings.max_pages:
        raise PermanentError(f"There are more pages than max_pages, which is {settings.max_pages:,}.")
    place = last["at"] if number else {"page": settings.first_page, "offset": 0}.get(settings.by)
    response = call(ctx, _request_for(ctx, settings, place))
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
    if following is None and items and not number and not settings.more:
        _require_end(ctx, settings, body)
    if following is not None and following == place:
        raise PermanentError("The next page is the same as this one.")
    digest = sha256(values.encode(items).encode()).hexdigest()
    if number and items and digest == last["after"]:  # or the body would have its effects again, up to max_pages
        raise PermanentError(
            "This page repeats the last one. Check parameter and parameter_in, or set more if the API repeats its end."
        )
    return Page(items=items, next=None if following is None else {"at": following, "after": digest})


def _require_end(ctx: Context, settings: PagingSettings, body: Json) -> None:
    """A first page that seems to be the only one is just what a wrong setting looks like."""
    by_header = settings.by == "link_header"
    if not by_header and page_paths.find(body, settings.next) is not MISSING:
        return
    lack = (
        "The answer has no link to a next page in its headers" if by_header else f'The answer has no "{settings.next}"'
    )
    if other := page_paths.likely_next(body, "" if by_header else settings.next):
        raise PermanentError(f'{lack}, but it has "{other}". Check by and next.')
    ctx.log(f"{lack}, so this page is the only one.")


def _request_for(ctx: Context, settings: PagingSettings, place: Json) -> PagingSettings:
    if place is None:
        return settings
    first = urlsplit(settings.url.strip())
    if settings.by in ("cursor", "page", "offset"):
        if in_body := _with_place_in_body(settings, place):
            return settings.model_copy(update=in_body)
        # A URL that was pasted may have the parameter already, and many servers take the first of two.
        others = [pair for pair in first.query.split("&") if unquote_plus(pair.partition("=")[0]) != settings.parameter]
        bare = first._replace(query="&".join(others)).geturl()
        return settings.model_copy(update={"url": bare, "query": settings.query | {settings.parameter: place}})
    start, mark, query = place.partition("?")
    ours_start = parse_target(first._replace(query="", fragment="").geturl(), quoting=False).url
    if MASK in start and start == _masked(ctx, settings, ours_start):  # a short secret, such as "test", by chance
        start = ours_start
    if parse_target(start).origin != parse_target(ours_start).origin:
        raise PermanentError("The next page is at another origin, to which the request's headers must not go.")
    # A secret that the service put in its link is masked, so ours is given again.
    url = urlsplit(start + mark + query)
    given = parse_qsl(url.query, keep_blank_values=True)
    ours = dict(parse_qsl(first.query)) | settings.query
    again = {name: ours[name] for name, value in given if MASK in value and name in ours}
    if any(MASK in value for _, value in given):
        url = url._replace(query=urlencode([(name, value) for name, value in given if MASK not in value]))
    return settings.model_copy(update={"url": url.geturl(), "query": again})


def _masked(ctx: Context, settings: PagingSettings, text: str) -> str:
    if settings.auth:
        ctx.secret(settings.auth.secret)
    return ctx.scope.secrets.mask_text(text)


def _with_place_in_body(settings: PagingSettings, place: Json) -> dict[str, Json]:
    """The settings that change if the cursor, page or offset belongs in the body."""
    name, is_sure = settings.parameter, settings.parameter_in == "body"
    if settings.parameter_in == "query":
        return {}
    if settings.form is not None:
        return {"form": settings.form | {name: place}} if is_sure or name in settings.form else {}
    body = settings.json_body
    if not is_sure and not (isinstance(body, dict) and page_paths.has(body, name)):
        return {}
    return {"json_body": page_paths.with_value(body, name, place)}


def _next(settings: PagingSettings, response: Response, body: Json, place: Json, count: int) -> Json:
    if settings.by in ("page", "offset"):
        step = 1 if settings.by == "page" else count
        return place + step if count else None
    if settings.by == "link_header":
        found = next((url for url, rest in _LINK.findall(response.headers.get("link", "")) if _NEXT.search(rest)), None)
    else:
        found = _at(body, settings.next)
    if found in (None, "", [], {}) or found is False:
        return None
    if found is True or (settings.by == "next_url" and not isinstance(found, str)):
        wanted = "a cursor" if settings.by == "cursor" else "a URL"
        raise PermanentError(f'next leads to {values.describe(found)}, and not to {wanted}. It is "{settings.next}".')
    return found if settings.by == "cursor" else urljoin(response.url.url, found)


def _at(value: Json, path: str) -> Json:
    return None if (found := page_paths.find(value, path)) is MISSING else found
