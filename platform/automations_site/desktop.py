"""The embedded profile in a window of its own."""

import json
import signal
import subprocess
import sys
from functools import partial

from django.urls import reverse

from automations.errors import Error
from automations.extras import require_extra
from automations_site import folder

PROGRAM = [sys.executable, "-m", "automations_site"]
PAGES = {
    "Flows": "admin:automations_flow_changelist",
    "Runs": "admin:automations_run_changelist",
    "Inbox": "automations:inbox",
    "Overview": "admin:automations_overview_changelist",
}


def run(port: int) -> None:
    require_extra("desktop", "The window")
    import webview
    from webview.menu import Menu, MenuAction

    # A process of its own, as both the window and Celery's worker need the main thread.
    with subprocess.Popen(
        [*PROGRAM, "up", "--port", str(port), "--json"], stdout=subprocess.PIPE, process_group=0
    ) as server:
        try:
            assert server.stdout
            started = json.loads(server.stdout.readline() or '{"error": "The server did not start."}')
            if "error" in started:
                raise Error(started["error"])
            webview.settings["ALLOW_DOWNLOADS"] = True
            # The user's own browser is not signed in.
            webview.settings["OPEN_EXTERNAL_LINKS_IN_BROWSER"] = False
            window = webview.create_window("Automations", started["sign_in"], width=1360, height=860, text_select=True)
            assert window
            go = [
                MenuAction(title, partial(window.load_url, started["url"] + reverse(page)))
                for title, page in PAGES.items()
            ]
            signal.signal(signal.SIGTERM, lambda *_: window.destroy())
            # Not private, so that the editor's copy of unsaved work outlives the window.
            webview.start(
                gui="qt" if sys.platform == "linux" else None,
                menu=[Menu("Go", list(go))],
                private_mode=False,
                storage_path=str(folder.folder() / "window"),
            )
        except webview.WebViewException as error:
            raise Error(f"Cannot open a window: {error}") from None
        finally:
            server.terminate()
