"""Settings, from the environment. With DATABASE_URL and REDIS_URL this is the server profile."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

from automations.extras import is_installed, require_extra
from automations_site import folder, mail

env = environ.Env()

EMBEDDED = not env("DATABASE_URL", default="")
if bool(env("REDIS_URL", default="")) == EMBEDDED:
    raise ImproperlyConfigured("Set both DATABASE_URL and REDIS_URL for the server profile, or neither.")

globals().update({name: value for name, value in os.environ.items() if name.startswith("AUTOMATIONS_")})
for _name in ("AUTOMATIONS_DATA", "AUTOMATIONS_TOKEN"):  # these are no Django settings
    globals().pop(_name, None)
AUTOMATIONS_BASE_URL = env("AUTOMATIONS_BASE_URL", default="") or folder.last_address()
AUTOMATIONS_MAX_BACKLOG = env("AUTOMATIONS_MAX_BACKLOG", default=1_000 if EMBEDDED else 100_000)
AUTOMATIONS_SEND_EMAIL = env("AUTOMATIONS_SEND_EMAIL", default=bool(env("EMAIL_URL", default="")))
AUTOMATIONS_TRACING = env("AUTOMATIONS_TRACING", default=bool(env("OTEL_EXPORTER_OTLP_ENDPOINT", default="")))

_mail: dict[str, Any] = {"EMAIL_BACKEND": mail.SMTP, "EMAIL_HOST": "localhost", "EMAIL_TIMEOUT": 10}
if env("EMAIL_URL", default=""):
    _mail |= env.email_url("EMAIL_URL")
elif EMBEDDED:  # so that flows with mail can be tried without an account
    _mail |= {"EMAIL_BACKEND": mail.FILES, "EMAIL_FILE_PATH": folder.folder() / "mail"}
globals().update(mail.mail_settings(_mail))
DEFAULT_FROM_EMAIL = env("DEFAULT_FROM_EMAIL", default=f"automations@{urlsplit(AUTOMATIONS_BASE_URL).hostname}")

SECRET_KEY = env("SECRET_KEY", default="") or folder.secret_key()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", urlsplit(AUTOMATIONS_BASE_URL).hostname]
ALLOWED_HOSTS += env.list("ALLOWED_HOSTS", default=[])
CSRF_TRUSTED_ORIGINS = ["://".join(urlsplit(AUTOMATIONS_BASE_URL)[:2])]
if AUTOMATIONS_BASE_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # we never speak TLS ourselves
    SILENCED_SYSTEM_CHECKS = ["security.W021"]  # browsers' preload list is for the domain's owner to join
SESSION_COOKIE_NAME = "automations_session"  # cookies ignore the port, and other projects run on localhost too
PASSWORD_RESET_TIMEOUT = 24 * 3600  # also how long a sign-in link lasts

database: dict[str, Any]
if EMBEDDED:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder.private_file("automations.sqlite3"),
        "OPTIONS": {
            # A deferred transaction would fail at once on meeting a lock, instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA synchronous=FULL",
        },
    }
else:
    if not is_installed("psycopg2"):
        require_extra("server", "DATABASE_URL", "psycopg")
    database = env.db_url("DATABASE_URL")
    database["OPTIONS"] = {"connect_timeout": 10, **database.get("OPTIONS", {})}
    if env.bool("DATABASE_POOLER", default=False):  # each transaction may get another connection
        database["DISABLE_SERVER_SIDE_CURSORS"] = True
        database["OPTIONS"].pop("prepare_threshold", None)
    elif is_installed("psycopg"):  # Django prefers it to psycopg2, which has no such option
        database["OPTIONS"].setdefault("prepare_threshold", 2)
DATABASES = {"default": {**database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}

CELERY_BROKER_URL = "memory://localhost/" if EMBEDDED else env("REDIS_URL")
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = (
    {"polling_interval": 0.01}
    if EMBEDDED
    # No message needs delivering again, as the database is the queue.
    else {"socket_timeout": 10, "socket_connect_timeout": 5, "ack_emulation": False}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = True
_beat_apps = ["django_celery_beat"] if is_installed("django_celery_beat") else []
# Not Celery's default, whose file two beats would fight over.
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler" if _beat_apps else "celery.beat:Scheduler"
CELERY_RESULT_EXPIRES = None
CELERY_TASK_DEFAULT_QUEUE = "automations"
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

INSTALLED_APPS = [
    "automations",
    "automations_site.apps.AdminConfig",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    *_beat_apps,
    "automations_site.modules.data",
    "automations_site.modules.flags",
    "automations_site.modules.kanban",
    "automations_site.modules.wiki",
    *env.list("EXTRA_APPS", default=[]),
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "automations.actor_middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).with_name("templates")],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT, AXES_COOLOFF_TIME = 5, timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # behind a proxy, everyone has the same address
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "automations:inbox"
ROOT_URLCONF = "automations_site.urls"
STORAGES = {
    **global_settings.STORAGES,
    "automations": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {
            "location": env("FILES_FOLDER", default="") or folder.folder() / "files",
            "file_permissions_mode": 0o600,
        },
    },
}
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"

if (log_format := env("LOG_FORMAT", default="plain").lower()) not in ("plain", "json"):
    raise ImproperlyConfigured("LOG_FORMAT is plain or json.")
_formatter: dict[str, Any] = {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}
if log_format == "json":
    require_extra("server", "LOG_FORMAT=json", "pythonjsonlogger")
    _formatter = {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "fmt": "%(levelname)s %(name)s %(message)s",
        "timestamp": True,
    }
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"run": {"()": "automations.RunFilter"}},
    "formatters": {log_format: _formatter},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "filters": ["run"],
            "formatter": log_format,
        }
    },
    "root": {"handlers": ["stderr"], "level": env("LOG_LEVEL", default="WARNING").upper()},
    # Celery would note each tick and wake-up.
    "loggers": {"waitress.queue": {"level": "ERROR"}, "celery": {"level": "WARNING"}, "axes": {"level": "WARNING"}},
}
