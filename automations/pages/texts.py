"""What there is to translate, as source code for a project's `makemessages`, which reads no installed package."""

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from django.apps import apps
from django.utils.translation import templatize

from automations.graph import catalog
from automations.values import Json

# A gettext function's name, and then its texts.
Call = tuple[str, ...]

_NOTE = "Made by `manage.py automations_texts`, for `makemessages` to read. Nothing runs it."
_APP = Path(__file__).parents[1]
_TEXT = r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_IN_TEMPLATE = re.compile(rf"\b(n?p?gettext|_)\(({_TEXT}(?:, {_TEXT})*)")
_FUNCTION = re.compile(r"(n?p?gettext|_)(_lazy)?")


def write(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    python, script = folder / "automations_texts.py", folder / "automations_texts.js"
    header = f"# {_NOTE}\nfrom django.utils.translation import gettext, ngettext, pgettext\n\n"
    python.write_text(header + _as_code(_of_pages(), ""), "utf-8")
    script.write_text(f"// {_NOTE}\n" + _as_code(_of_editor(), ";"), "utf-8")
    return [python, script]


def _as_code(calls: Iterable[Call], end: str) -> str:
    lines = set()
    for name, *texts in calls:
        arguments = [json.dumps(text, ensure_ascii=False) for text in texts] + ["2"] * name.startswith("n")
        lines.add(f"{'gettext' if name == '_' else name}({', '.join(arguments)}){end}\n")
    return "".join(sorted(lines))


def _of_pages() -> Iterator[Call]:
    for path in _sources():
        source = path.read_text("utf-8")
        if path.suffix == ".html":
            for name, texts in _IN_TEMPLATE.findall(templatize(source)):
                yield name, *ast.literal_eval(f"[{texts}]")
        elif "gettext" in source:
            yield from _in_python(source)


def _sources() -> Iterator[Path]:
    """The app's, and the ready-made site's if any of its modules is installed."""
    roots = {_APP} | {
        Path(app.path).parents[1] for app in apps.get_app_configs() if app.name.startswith("automations_site.modules.")
    }
    for root in roots:
        for folder, below, names in os.walk(root):
            below[:] = [name for name in below if name != "node_modules"]
            yield from (Path(folder, name) for name in names if name.endswith((".py", ".html")))


def _in_python(source: str) -> Iterator[Call]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and (match := _FUNCTION.fullmatch(ast.unparse(node.func))):
            texts = [each.value for each in node.args if isinstance(each, ast.Constant) and isinstance(each.value, str)]
            if texts:
                yield match[1], *texts


def _of_editor() -> Iterator[Call]:
    for texts in json.loads((_APP / "static/automations/editor/texts.json").read_text("utf-8")):
        yield "ngettext" if len(texts) > 1 else "gettext", *texts
    shown = list(_in_schema(catalog.file_schema()))
    for node in catalog.node_types():
        family = node["title"][: len(node["name"].partition(".")[0])]  # its heading in the palette
        shown += [node["title"], node["description"], *_in_schema(node["settings"])]
        shown += [] if node["name"].startswith(("core.", "trigger.")) else [family]
    yield from (("gettext", text) for text in shown if text)


def _in_schema(schema: Json) -> Iterator[str]:
    """The labels, help and choices that the editor makes a form of."""
    for each in (schema, *schema.get("$defs", {}).values()):
        for key, field in each.get("properties", {}).items():
            yield from (field.get("title", key), field.get("description", ""), *field.get("x-labels", {}).values())
        yield from each.get("x-labels", {}).values()
