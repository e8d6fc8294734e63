import threading
import time

import pytest

from automations.conf import config
from automations.errors import TooLarge
from automations.nodes.code import outside, sandbox
from automations.nodes.code.script import prepare
from automations.references.scope import Scope
from tests.building import flow, node, statuses, step

PAYLOAD = {"order": {"items": [{"qty": 2}, {"qty": 3}], "id": 10**30}, "headers": {"x-kind": "push"}, "nul": "\0"}


def run_code(flows, code):
    return flows.run(flow(node("code", "core.code", code=code)), PAYLOAD)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("sum(line.qty for line in trigger.order.items)", 5),
        ("[key for key, _ in trigger.order.items()]", ["items", "id"]),
        ("item['order'].id + 1", 10**30 + 1),
        ("trigger.order.get('gone', item.nul)", "\0"),
        ("key = 'nul'\ntrigger[key]", "\0"),
        ("trigger.order.items[0].qty", 2),
        ("[trigger.headers['X-Kind'], trigger.headers.get('X-KIND')]", ["push", "push"]),
        ("f'{trigger.order.items[1].qty} {{ trigger }}'", "3 { trigger }"),
        ("order = item.order\norder.id = 1\norder.id += 1\norder.id", 2),
        ("class P:\n    def __init__(self):\n        self.x = 1\nP().x", 1),
        ("import datetime, math\n(datetime.date(2030, 1, 2).year, math.floor(math.pi))", [2030, 3]),
        ("import datetime as d\nd.datetime(2030, 1, 2, tzinfo=d.timezone.utc).date().isoformat()", "2030-01-02"),
        ("class P:\n    pass\nitem.nul = _result = 5\nitem.nul", 5),
        ("steps = {'n': 1}\nsteps['n']", 1),
        ("d = {'a': 1, 'get': 3, 'c': 2}\nmax(d, key=d.get)", "get"),
        ("list(map(trigger.order.get, ['id']))", [10**30]),
        ("names = list(map(str.strip, [' B', 'a ']))\nnames.sort(key=str.lower)\nnames", ["a", "B"]),
        ("import math\nsorted([1.5, 0.5], key=math.floor)", [0.5, 1.5]),
        ("dict(key=trigger.nul)", {"key": "\0"}),
        ("sorted(steps)", ["start"]),
        ("vars.get('unset')", None),
        ("del item.order.items, item['headers']\nitem", {"order": {"id": 10**30}, "nul": "\0"}),
        ("next(line.qty for line in trigger.order.items if line.qty > 2)", 3),
        ("import html\nhtml = html.escape('<')\nhtml", "&lt;"),
        ("import html\nlen([html.unescape('&lt;') for _ in range(1_500)])", 1_500),
        ("  x = 1\n  x", 1),
        ("x = 'text'", None),
        ("", None),
    ],
)
def test_value(flows, code, expected):
    assert run_code(flows, code)["output"] == {"value": expected}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("# first\n\nx = 1\ntrigger.order.totl", "KeyError: totl (line 4)"),
        ("x = {\n    'é': 'é' * 2,\n    'b': item.order.totl,\n    'c': 3,\n}", "KeyError: totl (line 3)"),
        ("x = 1\n[\n    1 / x,\n    1 / (x - 1),\n]", "by zero (line 4)"),
        ("try: 1 / 0\nexcept Exception as e:\n    raise ValueError(\n        'no'\n    ) from e", "no (line 3)"),
        ("trigger.items", "KeyError: items"),
        ("{1, 2}", "must be JSON"),
        ("float('nan')", "must be JSON"),
        ("'x' * 10**10", "AUTOMATIONS_CODE_BYTES"),
        ("'x' * 6_000_000", "AUTOMATIONS_MAX_OUTPUT_BYTES"),
        ("while True: pass", "AUTOMATIONS_CODE_SECONDS"),
        ("import time\ntime.sleep(5)", "sleep"),
        ("open('notes.txt').read()", "PermissionError"),
        ("import os\nos.getenv('PATH')", "not supported"),
        ("if item:\n    import socket", "ModuleNotFoundError"),
        ("import re\n\nre.sub('a', r'\\2', 'a')", "invalid group reference 2 (line 3)"),
        ("import io\nio.StringIO().tell()", "'StringIO' object has no attribute 'tell'"),
        ("import ast\n\nast.literal_eval('a b')", "line 1) (line 3)"),
        ("import json\njson.loads(r'\"\\ud83d\"', strict=False)", "surrogate"),
        ("import pprint\nclass A: pass\npprint.pformat([A()])", "Only text, numbers"),
    ],
)
def test_an_error_is_clear_and_permanent(flows, settings, code, message):
    settings.AUTOMATIONS_CODE_SECONDS = 0.5
    run = run_code(flows, code)
    assert message in run["error"]
    assert statuses(run, "code") == ["failed"]


def test_print_goes_to_the_log(flows):
    assert step(run_code(flows, "print('a', 1)\nprint('b', end='')"), "code")["logs"] == ["a 1", "b"]


def test_code_works_on_copies_and_pulls_in_what_it_names(flows):
    code = node("code", "core.code", code="trigger.order.items.clear()\nsteps['the rate'].v")
    out = node("out", rate="{{ $json }}", count="{{ len trigger.order.items }}")
    document = flow(code, out, node("the rate", v=2), edges="start>code>out")
    assert flows.output(document, PAYLOAD) == {"rate": 2, "count": 2}


def test_a_script_that_starts_again_for_unusual_text_logs_once(flows):
    run = run_code(flows, "import re\nprint('once')\nre.findall(r'\\w+', 'é²')")
    assert (run["output"], step(run, "code")["logs"]) == ({"value": ["é²"]}, ["once"])


def test_a_catastrophic_pattern_is_stopped_and_leaves_other_threads_running(flows, settings):
    run_code(flows, "import re\nre.findall('a*', 'a')")  # starts the child process
    settings.AUTOMATIONS_CODE_SECONDS = 0.5
    done, ticks = threading.Event(), []

    def tick():
        while not done.wait(0.01):
            ticks.append(time.monotonic())

    threading.Thread(target=tick).start()
    try:
        code = "import re\nwhile True:\n    try: re.match('(a*)*b', 'a' * 60)\n    except BaseException: pass"
        assert "AUTOMATIONS_CODE_SECONDS" in run_code(flows, code)["error"]
    finally:
        done.set()
    assert len(ticks) > 10


@pytest.mark.parametrize("call", ["re.sub('x*', 'x' * 10**5, 'y' * 10**5)", "re.findall('x*', 'y' * 1_100_000)"])
def test_memory_is_limited_in_a_call_to_cpython(flows, call):
    assert "AUTOMATIONS_CODE_BYTES" in run_code(flows, f"import re\nlen({call})")["error"]


def test_time_spent_in_cpython_counts_towards_the_limit(settings, monkeypatch):
    monkeypatch.setattr(outside, "call", lambda *given: (threading.Event().wait(0.9), None))
    settings.AUTOMATIONS_CODE_SECONDS = 1
    script, began = prepare("import secrets\nsecrets.randbelow(2)\nwhile True: pass"), time.monotonic()
    with pytest.raises(TooLarge, match="AUTOMATIONS_CODE_SECONDS"):
        sandbox.run(script, Scope(config(), None, {}, {}))
    assert time.monotonic() - began < 1.8


def test_words_with_vowel_signs_or_emoji_do_not_wait_for_the_child(flows, monkeypatch):
    monkeypatch.setattr(outside, "isolated", None)
    run = run_code(flows, "import re\nre.findall(r'\\b\\w+', 'ok\u2764\ufe0f \u0915\u093f')")
    assert run["output"] == {"value": ["ok", "\u0915"]}
