"""The data folder: the embedded database, and the key that signs sessions."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from django.core.files import locks

DEFAULT_PORT = 9321


@cache
def folder() -> Path:
    path = Path(os.environ.get("AUTOMATIONS_DATA") or _usual_place()).expanduser().resolve()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def _usual_place() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "automations", "automations")
    chosen = Path(os.environ.get("XDG_DATA_HOME", ""))
    usual = Path("~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share")
    return (chosen if chosen.is_absolute() else usual) / "automations"


@contextmanager
def lock() -> Iterator[None]:
    """Held while anything in the folder is created, as two first commands may race."""
    with private_file("lock").open("a") as file:
        locks.lock(file, locks.LOCK_EX)  # until it is closed
        yield


def private_file(name: str) -> Path:
    """Readable by its owner alone, even in a folder that someone else made."""
    path = folder() / name
    if not path.exists():
        path.touch(mode=0o600)
    return path


def secret_key() -> str:
    path = private_file("secret_key")
    if not path.read_text():
        with lock():
            if not path.read_text():
                path.write_text(secrets.token_urlsafe(50))
    return path.read_text()


def remember_address(url: str) -> None:
    """So that other commands print webhook URLs with the port that `up` really uses."""
    private_file("address").write_text(url)


def last_address() -> str:
    return private_file("address").read_text() or f"http://127.0.0.1:{DEFAULT_PORT}"
