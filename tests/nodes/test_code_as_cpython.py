"""The sandbox against CPython. Each line in `snippets/` is a script, with ⏎ for its line ends."""

import ast
import re
import sys
import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from automations.conf import config
from automations.errors import PermanentError
from automations.nodes.code import imports, linking, refusals, sandbox
from automations.nodes.code.script import Program, Script, prepare
from automations.references.scope import Scope

SNIPPETS = Path(__file__).with_name("snippets")


def as_script(line):
    """With the imports that it leaves out, and ending in its value's `repr`, which tells 1 from 1.0 and True."""
    tree = ast.parse(line.replace(" ⏎ ", "\n"))
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    used = set(re.findall(r'(?<![\w."])(urllib\.parse|email\.utils|collections\.abc|\w+)\.', line))
    modules = [each for each in sorted(used) if each.split(".")[0] in sys.stdlib_module_names]
    head = "".join(f"import {each}\n" for each in modules if not re.search(f"(import|from) {each}", line))
    return f"{head}{ast.unparse(tree)}\nrepr({ast.unparse(ast.Tuple([last]))})"


def in_cpython(source):
    body, _, last = source.rpartition("\n")
    names = {"__name__": "__main__"}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(body, names)
            return eval(last, names)
    except re.error:
        return "PatternError"
    except Exception as error:
        return type(error).__name__


def in_sandbox(script):
    try:
        return sandbox.run(script, Scope(config(), None, {}, {}))
    except PermanentError as error:
        return re.split("[: ]", str(error))[0].rpartition(".")[2]


@pytest.mark.parametrize("topic", ["language", "numbers", "re", "text"])
def test_a_snippet_gives_the_same_value_or_the_same_kind_of_error(topic):
    lines = (SNIPPETS / f"{topic}.txt").read_text().strip().split("\n")
    expected, found = {}, {}
    for line in lines:
        script = prepare(source := as_script(line))
        expected[line] = {in_cpython(source)}
        found[line] = {in_sandbox(script)}
        if script.hopeful:
            found[line].add(in_sandbox(replace(script, hopeful=None)))
    assert len(lines) > 80
    assert found == expected


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def f():\n    yield 1", r"yield is not available\. Collect .* \(line 2\)"),
        ("import requests", "http.request node"),
        ("from zoneinfo import ZoneInfo", "date.calculate node"),
        ("import socketserver", "Use one of .*base64"),
        ("from functools import cmp_to_key", "functools.cmp_to_key is not"),
        ("import uuid as u\nu.uuid1()", "uuid.uuid1 is not"),
        ("class Refused(Exception): pass", "Raise ValueError"),
        ("class Row(dict): pass", "cannot inherit from dict"),
        ("class A:\n    def __bool__(self): return False", "__bool__ is not"),
        ("if item:\n    class A:\n        def __iadd__(self, n): return self", "__iadd__ is not"),
        ("class A:\n    def __ne__(self, other): return True", "__ne__ is not"),
        ("class A:\n    __getattr__ = print", "__getattr__ is not"),
        ("class A:\n    def __lt__(self, other): return True", "__lt__ is not available. Give sorted"),
        ("from dataclasses import dataclass\n@dataclass(order=True)\nclass A: pass", "order=True is not"),
        ("item.move_to_end('a')", "move_to_end is not"),
        ("import sys\nsys.exit()", "under an if"),
        ("class A:\n    @x.setter\n    def x(self, value): pass", "setter is not"),
        ("item.__dict__", "asdict"),
        ("import json\njson.loads('1', object_hook=dict)", "object_hook is not"),
        ("def f():\n    return bytearray()\nf()", "bytearray is not"),
        ("[triger.id for _ in item]", 'Did you mean "trigger"'),
        ("secrets.KEY", "cannot read a flow's secrets"),
        ("raise ConnectionError('down')", "Use Exception or ValueError"),
        ("json.dumps(1)", "Import it first"),
    ],
)
def test_what_would_fail_or_be_wrong_is_refused_by_name(code, message):
    with pytest.raises(ValueError, match=message):
        prepare(code)


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    import pytz\nexcept ImportError:\n    pass\n2",
        "if item:\n    import pytz\n2",
        "def unused():\n    import pytz\n2",
        "def f():\n    if not item:\n        return 2\n    return missing\nf()",
        "def f(a: Missing) -> Missing:\n    b: Missing = 2\n    return b\nf(1)",
        "2 or missing",
        "from math import *\nfloor(2.5)",
        "numbers = (n for n in [1, 2])\nlen(numbers) * numbers[0]",
        "len(zip('ab', 'cd'))",
        "import re\nlen(re.finditer('é*a', 'aa'))",
    ],
)
def test_a_stored_script_that_works_stays_valid(code):
    assert in_sandbox(prepare(code)) == 2


def bare(source):
    return in_sandbox(Script(Program(source, {}), None, False, ()))


def test_validation_refuses_no_name_that_the_sandbox_has():
    for module in sorted(imports.NATIVE - {"__future__"}):
        names = [name for name in dir(import_module(module)) if name[0] != "_" and not imports.offers(module, name)]
        assert bare(f"import json, {module}\njson.dumps([n for n in {names} if hasattr({module}, n)])") == [], module
    assert {bare(name) for name in refusals.MISSING_BUILT_INS} == {"NameError"}


def test_validation_refuses_no_module_that_the_sandbox_has():
    others = sorted(sys.stdlib_module_names - imports.IMPORTABLE)
    attempts = "".join(
        f"try:\n    import {name}\n    found.append({name!r})\nexcept Exception: pass\n" for name in others
    )
    assert bare(f"import json\nfound = []\n{attempts}json.dumps(found)") == []


def test_every_name_of_the_library_loads():
    for module in sorted(linking.MODULES):
        assert in_sandbox(prepare(f"from {module} import *\n1")) == 1, module


# Each call of `host` asks CPython something new.
HOSTS = """
import collections, itertools, json, secrets
from urllib.parse import urlparse
urls = [f"//h{n * 7 % 5}/{n}" for n in range(%d)]
def host(url):
    return urlparse(url).hostname
"""


@pytest.mark.parametrize(
    "code",
    [
        "sorted(urls, key=host, reverse=True)",
        "urls.sort(key=host)\nurls",
        "max(urls, key=host), min([], key=host, default=0), sorted(urls, key=None)",
        "[(name, list(group)) for name, group in itertools.groupby(urls, key=host)]",
        "list(map(host, urls)), ''.join(filter(host, urls)), [*map(host, urls)]",
        "found = []\nfor name in (host(url) for url in urls if host(url)):\n    found.append(name)\nfound",
    ],
)
def test_the_usual_callbacks_call_cpython_without_starting_again(code, monkeypatch):
    monkeypatch.setattr(sandbox, "_Unanswered", None)
    body, _, last = (HOSTS.replace("%d", "20") + code).rpartition("\n")
    source = f"{body}\nrepr(({last}))"
    assert in_sandbox(prepare(source)) == in_cpython(source)


@pytest.mark.parametrize(
    "code",
    [
        "names = map(host, urls)\nrepr(list(names))",
        "class A:\n    def __str__(self):\n        return host(urls[1])\nstr(A()) + str(A())",
        "def f(url):\n    try: return host(url)\n    except Exception: return 0\nm = map(f, urls)\nrepr(list(m))",
        "d = collections.defaultdict(lambda: secrets.token_hex())\nrepr(len({d[1], d[2], d[1]}))",
        "json.dumps({1}, default=lambda _: host('//['))",
    ],
)
def test_any_other_callback_can_call_cpython(code):
    source = HOSTS.replace("%d", "3") + code
    assert in_sandbox(prepare(source)) == in_cpython(source)
