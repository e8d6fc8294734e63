"""Mail settings, in the form that the installed Django reads."""

from typing import Any

import django

SMTP = "django.core.mail.backends.smtp.EmailBackend"
FILES = "django.core.mail.backends.filebased.EmailBackend"

# Django refuses an option that its backend does not know.
_OPTIONS = {
    SMTP: {
        "host": "EMAIL_HOST",
        "port": "EMAIL_PORT",
        "username": "EMAIL_HOST_USER",
        "password": "EMAIL_HOST_PASSWORD",
        "use_tls": "EMAIL_USE_TLS",
        "use_ssl": "EMAIL_USE_SSL",
        "timeout": "EMAIL_TIMEOUT",
    },
    FILES: {"file_path": "EMAIL_FILE_PATH"},
}


def mail_settings(given: dict[str, Any]) -> dict[str, Any]:
    """`given` has the EMAIL_ settings, which is what django-environ makes of a URL. Django 6.1 deprecates them."""
    if django.VERSION < (6, 1):
        return given
    backend = given["EMAIL_BACKEND"]
    options = {option: given[name] for option, name in _OPTIONS.get(backend, {}).items() if given.get(name)}
    return {"MAILERS": {"default": {"BACKEND": backend, "OPTIONS": options}}}
