"""Writes docs/reference/ from the code. Usage: python -m devtools.reference"""

import inspect
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import fields
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

import django
from typer.main import get_command

FOLDER = Path(__file__).parents[1] / "docs/reference"
_NOTE = "<!-- Made by `make docs`. -->"


def _table(headings: list[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


def _code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def nodes() -> Iterator[str]:
    from automations.graph import catalog

    yield "# Node types\n\n[Nodes](../nodes.md) explains them. `automations nodes show TYPE` prints one."
    for node in sorted(catalog.node_types(), key=lambda each: each["name"]):
        facts = {
            "Effect": node["effect"] * (node["kind"] != "trigger"),
            "Permission": _code(filter(None, [node["permission"]])),
            "Outputs": _code(node["outputs"] or ()) * (node["outputs"] != ["out"]),
            "Result": _code((node["result"] or {}).get("properties", ())),
        }
        yield f"## `{node['name']}`"
        yield " ".join([node["description"], *(f"{name}: {text}." for name, text in facts.items() if text)])
        if settings := catalog.fields(node["settings"]):
            rows = ([f"`{each['name']}`", each["type"], each["default"], each["description"]] for each in settings)
            yield _table(["Setting", "Type", "Default", ""], rows)


def settings() -> Iterator[str]:
    from automations.conf import Config
    from automations.limits import MB

    def shown(value: object) -> str:
        if isinstance(value, bool):
            return "On" if value else "Off"
        if isinstance(value, int):
            return f"{value // MB} MB" if value >= MB and not value % MB else f"{value:,}"
        return f"`{value}`" if value else ""

    yield (
        "# Settings\n\nEach is a Django setting that starts with `AUTOMATIONS_`, and for the `automations` program an"
        " environment variable.\nGoing past a limit gives an error that names it."
        " Sizes are in bytes, and 1 MB is 1,048,576."
    )
    rows = ([f"`{each.name.upper()}`", shown(each.default), get_args(each.type)[-1]] for each in fields(Config))
    yield _table(["Setting", "Default", ""], sorted(rows))


def cli() -> Iterator[str]:
    from automations.cli.main import app

    def commands(group: Any, prefix: str) -> Iterator[list[str]]:
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from commands(command, f"{prefix}{name} ")
                continue
            shown = [
                each for each in command.params if not each.hidden and each.name not in ("as_json", "as_user", "org")
            ]
            words = [
                f"[{each.opts[0]}]" if each.opts[0][0] == "-" else (each.metavar or each.name.upper()) for each in shown
            ]
            yield [f"`{' '.join([prefix + name, *words])}`", " ".join(command.help.split())]

    import_module("automations_site.commands")
    yield "# Commands\n\n[Command line and HTTP](../interfaces.md) has what they share. `--help` explains each option."
    yield _table(["Command", ""], commands(get_command(app), ""))


def api() -> Iterator[str]:
    from automations.api.routing import ROUTES

    import_module("automations.api.routes")
    yield "# REST routes\n\nThey are under `/api/v1/`. `/api/v1/docs/` has every field, and lets you try them."
    for module, routes in groupby(ROUTES, key=lambda route: route.function.__module__):
        yield f"## {module.rpartition('.')[2].capitalize()}"
        rows = []
        for route in routes:
            query = [f"?{name}" for name in getattr(route.query, "model_fields", ()) if name not in ("cursor", "ids")]
            path = route.path.replace("<str:", "<").replace("<int:", "<").replace("<uuid:", "<")
            takes = _code([*getattr(route.body, "model_fields", ()), *query])
            rows.append([f"`{route.method} {path}`", inspect.getdoc(route.function), takes])
        yield _table(["Route", "", "Takes"], rows)


def main(folder: Path) -> None:
    from automations import values
    from automations.graph import catalog

    for page in (nodes, settings, cli, api):
        (folder / f"{page.__name__}.md").write_text("\n\n".join([_NOTE, *page()]) + "\n")
    (folder / "flow.schema.json").write_text(values.pretty(catalog.file_schema()) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        os.environ.update(AUTOMATIONS_DATA=data, DJANGO_SETTINGS_MODULE="automations_site.settings")
        django.setup()
        main(Path(sys.argv[1]) if sys.argv[1:] else FOLDER)
