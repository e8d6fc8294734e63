"""The package's extras: whether one is installed, and what to tell a user who lacks it."""

from importlib.util import find_spec

from automations.errors import Error

# The modules that we use from each extra in pyproject.toml.
EXTRAS: dict[str, tuple[str, ...]] = {
    "ai": ("pydantic_ai", "openai", "anthropic", "jsonschema_rs"),
    "api-docs": ("drf_spectacular_sidecar",),
    "beat": ("django_celery_beat",),
    "browser": ("playwright",),
    "code": ("pydantic_monty",),
    "desktop": ("webview",),
    "documents": ("defusedxml", "feedparser", "minijinja", "openpyxl", "selectolax", "xlsxwriter", "xmltodict"),
    "mcp": ("mcp",),
    "metrics": ("prometheus_client",),
    "oauth": ("oauthlib",),
    "server": ("gunicorn", "psycopg", "pythonjsonlogger"),
    "sql": ("psycopg",),
    "tracing": ("opentelemetry.exporter.otlp.proto.http", "opentelemetry.sdk"),
}

_found: set[str] = set()  # validation asks for every node, and each search reads the disk


class MissingExtra(Error):
    code = "missing-extra"


def is_installed(module: str) -> bool:
    """Without importing it, which could take seconds."""
    try:
        if module not in _found and find_spec(module):
            _found.add(module)
    except ModuleNotFoundError:  # its parent package is missing
        return False
    return module in _found


def missing_extra(extra: str | None, needed_by: str, *modules: str) -> str | None:
    """What to tell the user, if it is not installed. Name `modules` if those are enough."""
    if not extra or all(map(is_installed, modules or EXTRAS[extra])):
        return None
    return f'{needed_by} needs the extra "{extra}". In the package\'s folder, run: pip install ".[{extra}]"'


def require_extra(extra: str, needed_by: str, *modules: str) -> None:
    if remedy := missing_extra(extra, needed_by, *modules):
        raise MissingExtra(remedy)
