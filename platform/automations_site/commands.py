"""The commands that run the site's processes."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from django.conf import settings
from django.core.management import call_command

from automations.cli.main import app
from automations.cli.options import AsJson, acting_user
from automations.cli.output import print_json, say
from automations.conf import config
from automations.errors import NotFound
from automations.extras import require_extra
from automations.flows import webhooks
from automations_site import desktop, folder, processes
from automations_site.loading import load_folder
from automations_site.prepare import prepare
from automations_site.sign_in import sign_in_path
from automations_site.supervising import supervise

EMBEDDED_SLOTS, MAX_EMBEDDED_SLOTS = 3, 20
SERVER_SLOTS = 28  # with the other defaults, 77 connections
PROCESSES = min(os.cpu_count() or 1, 2)

Port = Annotated[int, typer.Option(min=1, max=65_535)]
Processes = Annotated[int, typer.Option("--processes", min=1)]


@app.callback()
def _before_any_command(context: typer.Context) -> None:
    command = context.invoked_subcommand
    # `doctor` has to report a database that is down or behind, and not stop at it.
    if "--help" in sys.argv or command in ("nodes", "schema") or (command == "doctor" and not settings.EMBEDDED):
        return
    if settings.EMBEDDED and command in ("web", "worker", "beat"):
        raise NotFound(f"`{command}` needs DATABASE_URL and REDIS_URL. Without them, use `automations up`.")
    if not settings.EMBEDDED and command in ("web", "up"):
        require_extra("server", f"With DATABASE_URL, `{command}`", "gunicorn")
    prepare(upgrade=command in ("up", "migrate"))


@app.command()
def up(
    port: Port = folder.DEFAULT_PORT,
    load: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Publish the flows in this folder that are not there yet."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start web, worker and beat on 127.0.0.1."""
    slots = config().slots or EMBEDDED_SLOTS
    if settings.EMBEDDED and slots > MAX_EMBEDDED_SLOTS:
        raise typer.BadParameter(f"AUTOMATIONS_SLOTS is at most {MAX_EMBEDDED_SLOTS} on the embedded profile.")
    listener = processes.listen(port)
    if "AUTOMATIONS_BASE_URL" not in os.environ:
        folder.remember_address(f"http://127.0.0.1:{port}")
        processes.configure(AUTOMATIONS_BASE_URL=folder.last_address())

    url = config().base_url.rstrip("/")
    link, imported = url + sign_in_path(acting_user()), load_folder(load) if load else []
    loaded = {each.flow.name: webhooks.describe(each.flow, each.new_secret) for each in imported}
    disabled = [each.flow.name for each in imported if not each.flow.enabled]
    if as_json:
        print_json({"url": url, "sign_in": link, "webhooks": loaded, "disabled": disabled})
    else:
        for name, webhook in loaded.items():
            say(
                f'Published "{name}"' + (", disabled" if name in disabled else ""),
                *filter(None, (webhook or {}).values()),
            )
        say(f"Automations is at {url} (Ctrl-C stops it).\nSign in, once, at {link}")
    if settings.EMBEDDED:
        processes.run_embedded(listener, slots)
    else:
        # The socket is passed on, so that requests wait for the web server instead of being refused.
        web = partial(processes.run_web, f"fd://{listener.fileno()}", 1, processes.WEB_THREADS)
        worker = partial(processes.run_worker, config().slots or SERVER_SLOTS, processes.all_queues())
        supervise([web, *[worker] * PROCESSES, processes.run_beat])


@app.command("desktop")
def open_desktop(port: Port = folder.DEFAULT_PORT, as_json: AsJson = False) -> None:
    """Start everything, in a window of its own."""
    if not settings.EMBEDDED:
        raise NotFound("`desktop` is for the embedded profile. Unset DATABASE_URL and REDIS_URL.")
    _announce("desktop", as_json)
    desktop.run(port)


@app.command()
def web(
    host: str = "127.0.0.1",
    port: Port = folder.DEFAULT_PORT,
    count: Processes = 1,
    threads: Annotated[int, typer.Option(min=1)] = processes.WEB_THREADS,
    as_json: AsJson = False,
) -> None:
    """Serve admin, the REST API and webhooks."""
    _announce("web", as_json)
    processes.run_web(f"{host}:{port}", count, threads)


@app.command()
def worker(
    count: Processes = PROCESSES,
    slots: Annotated[int | None, typer.Option(min=1, help=f"Runs at once in each process ({SERVER_SLOTS}).")] = None,
    queue: Annotated[list[str] | None, typer.Option(help="In place of the usual one, which is `automations`.")] = None,
    as_json: AsJson = False,
) -> None:
    """Execute runs."""
    slots = slots or config().slots or SERVER_SLOTS
    if unknown := set(queue or ()) - set(processes.all_queues()):
        raise NotFound(f'AUTOMATIONS_QUEUES does not list the queue "{min(unknown)}".')
    _announce("worker", as_json)
    if count == 1:
        processes.run_worker(slots, queue)
    else:
        supervise([partial(processes.run_worker, slots, queue)] * count)


@app.command()
def beat(as_json: AsJson = False) -> None:
    """Send the tick that wakes due runs and recovers those of dead workers."""
    _announce("beat", as_json)
    processes.run_beat()


@app.command()
def migrate(as_json: AsJson = False) -> None:
    """Create or upgrade the database."""
    call_command("migrate", verbosity=0, skip_checks=True)  # even with no migration left, for the triggers
    return print_json({"migrated": True}) if as_json else say("The database is up to date.")


@app.command("sign-in")
def sign_in(as_json: AsJson = False) -> None:
    """Print a link that signs the administrator in, once."""
    link = config().base_url.rstrip("/") + sign_in_path(acting_user())
    return print_json({"sign_in": link}) if as_json else say(link)


def _announce(role: str, as_json: bool) -> None:
    if as_json:
        print_json({"role": role, "pid": os.getpid()})
    else:
        say(f"Starting {role} (process {os.getpid()}).", stderr=True)
