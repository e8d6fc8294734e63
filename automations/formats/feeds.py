"""RSS and Atom."""

import hashlib
import io
import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urljoin

import feedparser

from automations import values
from automations.errors import Invalid
from automations.formats import feed_times
from automations.formats.markup import one_line, to_text
from automations.values import Json

_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))|&(?!#?\w{1,32};)", re.DOTALL)


def read(data: bytes, content_type: str, url: str) -> Json:
    feed = as_sent = _parsed(data, content_type, url)
    if not feed.get("version"):
        raise Invalid("The answer is neither RSS nor Atom.")
    if feed.bozo:  # the library's lenient parser would read the "&copy" of a link as "©"
        text = data.decode(feed.get("encoding") or "utf-8", "replace")
        if (mended := _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", text)) != text:
            feed = _parsed(mended.encode(), "application/xml; charset=utf-8", url)
    items = [_entry(entry, url) for entry in feed.entries]
    ids = _ids(as_sent.entries if len(as_sent.entries) == len(items) else feed.entries, items)
    items = [{"id": each, **item} for each, item in zip(ids, items, strict=True)]
    return {"title": _plain(feed.feed, "title"), "items": items, "count": len(items)}


def _parsed(data: bytes, content_type: str, url: str) -> Any:
    # A stream, as the library would take bytes or text for a file's name or a URL to fetch.
    return feedparser.parse(io.BytesIO(data), response_headers={"content-type": content_type, "content-location": url})


def _entry(entry: Any, base: str) -> dict[str, Json]:
    times = (feed_times.read(entry[name], entry.get(f"{name}_parsed")) for name in _time_names(entry))
    files = (_enclosure(each, base) for each in entry.get("enclosures", ()))
    terms = (tag.get("term") or tag.get("label") for tag in entry.get("tags", ()))
    return {
        "title": _plain(entry, "title"),
        "link": _web_address(entry.get("link", "")),
        "summary": _plain(entry, "summary"),
        "author": entry.get("author", ""),
        "published": values.copy(next(filter(None, times), None)),
        "categories": list(dict.fromkeys(filter(None, terms))),
        "enclosures": [each for each in files if each["url"]],
    }


def _time_names(entry: Any) -> list[str]:
    return [name for name in ("published", "updated") if name in entry]


def _enclosure(given: Any, base: str) -> dict[str, Json]:
    url, length = given.get("href", "").strip(), given.get("length", "").strip()
    with suppress(ValueError):
        url = url and urljoin(base, url)
    size = int(length) if re.fullmatch("[0-9]{1,18}", length) else 0
    return {"url": _web_address(url), "type": given.get("type", ""), "size": size or None}


def _web_address(url: str) -> str:
    return url if url.lower().startswith(("http://", "https://")) else ""


def _ids(entries: list[Any], items: list[dict[str, Json]]) -> list[str]:
    """Entries that would share an id get a digest after it: of their heading, and of their text if need be."""
    ids = [_own_id(entry) for entry in entries]
    for fields in (("title", "link", "published"), ("summary", "enclosures")):
        counts = Counter(ids)
        for index, (entry, item) in enumerate(zip(entries, items, strict=True)):
            if counts[ids[index]] > 1:
                # With a guid, another date or text is a revision of the same entry.
                parts = [item[name] for name in fields if not entry.get("id") or name in ("title", "link")]
                ids[index] += f"#{hashlib.sha256(values.encode(parts).encode()).hexdigest()[:16]}" if parts else ""
    return ids


def _own_id(entry: Any) -> str:
    """list.only_new has stored these. So they take the library's link and time as they are, even where those err."""
    if given := entry.get("id") or entry.get("link"):
        return str(given)
    published = None
    if time := entry.get("published_parsed") or dict.get(entry, "updated_parsed"):  # its own get warns
        with suppress(ValueError):
            published = values.copy(datetime(*time[:5], min(time[5], 59), tzinfo=UTC))  # type: ignore[misc]
    return f"{_plain(entry, 'title')} {published}"


def _plain(part: Any, name: str) -> str:
    text = str(part.get(name, ""))
    return text if part.get(f"{name}_detail", {}).get("type") == "text/plain" else one_line(to_text(text))
