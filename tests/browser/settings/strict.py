"""The site under a strict Content-Security-Policy. The `page` fixture fails a test in which a page breaks it."""

from automations_site.settings import *  # noqa: F403
from automations_site.settings import MIDDLEWARE

MIDDLEWARE = [f"{__name__}.policy", *MIDDLEWARE]


def policy(get_response):
    def respond(request):
        response = get_response(request)
        response["Content-Security-Policy"] = "default-src 'self'"
        return response

    return respond
