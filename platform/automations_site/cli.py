"""The `automations` program: the app's commands and the site's, on the site's settings."""

import gc
import sys

import django
from django.core.exceptions import ImproperlyConfigured

from automations.conf import config
from automations.extras import MissingExtra


def main() -> None:
    # Start-up makes many objects that all stay, so collecting among them is wasted time, then and later.
    gc.disable()
    try:
        django.setup()
        config()  # a wrong setting is named here, and not in some command's traceback
    except (ImproperlyConfigured, MissingExtra, OSError) as error:
        print(f"error {error}", file=sys.stderr)
        raise SystemExit(2) from None

    import automations_site.commands  # noqa: F401
    from automations.cli.main import main as run_command

    gc.freeze()
    gc.enable()
    run_command(sys.argv[1:])
