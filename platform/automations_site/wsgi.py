import codecs
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.utils.http import parse_header_parameters

_FOR_MACHINES = ("/webhook/", "/healthz", "/metrics", "/cron/")


def _without_middleware() -> WSGIHandler:
    """Sessions and the like are of no use to machines, and a health check knows neither our host name nor TLS."""
    usual, settings.MIDDLEWARE = settings.MIDDLEWARE, []
    handler = WSGIHandler()
    settings.MIDDLEWARE = usual
    return handler


_pages, _bare = get_wsgi_application(), _without_middleware()

from automations.runs.sql.database import own_connection  # noqa: E402  (it needs the models, which are loaded now)


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    # Django reads this header before any handler of errors is in place, and fails on a parameter's odd charset.
    if "*" in (content_type := environ.get("CONTENT_TYPE", "")):
        try:
            codecs.lookup(parse_header_parameters(content_type)[1].get("charset", "utf-8"))
        except (LookupError, ValueError):
            start_response("400 Bad Request", [("Content-Type", "application/json")])
            return [b'{"error":"Cannot read the Content-Type header.","code":"invalid"}']
    with own_connection():
        return (_bare if environ["PATH_INFO"].startswith(_FOR_MACHINES) else _pages)(environ, start_response)
