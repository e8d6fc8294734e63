"""Generated input gets a result or a clear refusal, never a 500. FUZZ=50 tries fifty times as many examples."""

import gzip
import json
import os
from contextlib import contextmanager, suppress
from functools import cache
from urllib.parse import urlencode

import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from automations import values
from automations.access import secrets
from automations.designing.outline import outline
from automations.designing.variables import variables
from automations.errors import Error
from automations.flows import editing
from automations.graph import catalog, renaming
from automations.graph.compiler import validate
from automations.graph.registry import NODE_TYPES
from automations.limits import Limits
from automations.models import Run
from automations.references.expressions import ROOTS, _signature
from automations.references.functions import FUNCTIONS
from automations.references.grammar import rename_steps
from automations.runs import clock
from tests.building import flow, node
from tests.harness import work
from tests.references.test_references import evaluate, scope
from tests.triggers.test_signatures import NEW, SIGN


def examples(count):
    return settings(max_examples=count * int(os.environ.get("FUZZ", "1")))


def among(*choices):
    return st.sampled_from(choices)


def joined(*pieces):
    return st.lists(among(*pieces), max_size=8).map("".join)


@contextmanager
def undone():
    """Examples share a test's database, and must not see each other."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


NAMES = among("a", "b", "c", "d", "start", "0", 'é "x"', "}}", "get")
AWKWARD = among(
    *("", " ", "\0", "a\nb", "İß", "²", "٣", "x" * 300, "-0", "1e999", "1e-999", "9" * 1000, "0.1", "[[1]]", "NaN"),
    *('"\\ud800"', "0001-01-01T00:00+23:59", "9999-12-31T23:59:59-23:59", "2030-01-02", "09:00", "UTC", "../UTC"),
    *("Europe", "* * * * *", "0 0 30 2 *", "shop.Order", "id", "KEY", "a.b", "{{", "{%", "(", "steps.a.value"),
    *(0, 1, -1, 7, 2**31, 2**63, -(10**30), 10**400, 10**4299, 0.5, -0.0, 1e308, 5e-324, True, False, None),
)
SCALARS = AWKWARD | st.text(max_size=6) | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES | among("headers", "", "\0"), inner, max_size=3),
    max_leaves=4,
)
PATHS = st.builds(
    "{}{}".format,
    among(*ROOTS, "trigger"),
    st.lists(NAMES.map(lambda name: f"[{json.dumps(name)}]") | among(".a", ".json", ".0", "[9]", ".²"), max_size=2).map(
        "".join
    ),
)


@st.composite
def calls(draw, arguments):
    name = draw(among(*FUNCTIONS))
    given = [draw(arguments) for _ in range(_signature(name)[1])]
    piped = f"{given.pop()} | " if given and draw(st.booleans()) else ""
    return f"({piped}{name} {' '.join(given)})"


EXPRESSIONS = st.recursive(SCALARS.map(json.dumps) | among("trigger", "trigger.a") | PATHS, calls, max_leaves=6)
REFERENCES = EXPRESSIONS.map("{{{{ {} }}}}".format)


@examples(150)
@given(calls(EXPRESSIONS), JSON, st.none() | st.tuples(st.integers(0, 40), among(*'(){}[]|".\\-$\0\n', "}}", "{{")))
def test_a_reference_gives_json_or_a_clear_error(expression, payload, slip):
    text = f"{{{{ {expression} }}}}"
    if slip:
        text = text[: slip[0]] + slip[1] + text[slip[0] :]
    assert rename_steps(text, {"no such node": "other"}) == text
    try:
        value = evaluate(text, scope(payload))
    except Error as error:
        value = str(error)
    assert values.copy(value) == value


@examples(25)
@given(st.lists(JSON, min_size=3, max_size=3))
def test_every_function_takes_any_values(arguments):
    for name in FUNCTIONS:
        text = " ".join([name, *(f"trigger.{index}" for index in range(_signature(name)[1]))])
        try:
            value = evaluate(f"{{{{ {text} }}}}", scope(arguments))
        except Error as error:
            value = str(error)
        assert values.copy(value) == value, name


PYTHON = joined(
    *"()[]:,\n \t\0\f\r'", "steps", ".a", "['b']", ".get", "item", "x=", "f'{", "}'", "é", "lambda", "1", "\\"
)
BY_TYPE = {
    "string": AWKWARD.map(values.to_text) | NAMES,
    "integer": among(0, 1, 2, 31, -1, 2**31, 10**30),
    "number": among(0, 1, 0.5, 1e-9, -1, 1e11, 1e308),
    "boolean": st.booleans(),
    "null": st.none(),
}


def near(schema, definitions):
    """What a JSON Schema asks for, and now and then something else."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return st.one_of([near(each, definitions) for each in options])
    if "enum" in schema:
        right = among(*schema["enum"])
    elif "properties" in schema:
        fields = {name: near(each, definitions) for name, each in schema["properties"].items()}
        required = {name: fields.pop(name) for name in schema.get("required", ())}
        right = st.fixed_dictionaries(required, optional=fields)
    elif "items" in schema:
        right = st.lists(near(schema["items"], definitions), max_size=3)
    elif schema.get("type") == "object":
        right = st.dictionaries(NAMES, JSON | REFERENCES, max_size=2)
    else:
        right = PYTHON if schema.get("x-picker") == "python" else BY_TYPE.get(schema.get("type"), JSON)
    return st.integers(0, 9).flatmap(lambda luck: {8: JSON, 9: REFERENCES}.get(luck, right))


@cache
def settings_of(kind):
    schema = catalog.describe(kind)["settings"]
    return near(schema, schema.get("$defs", {})).filter(lambda each: isinstance(each, dict))


def go_through_every_reader(flows, document):
    issues = validate(document, Limits())
    assert all(issue.message for issue in issues)
    with suppress(Error):
        renamed = renaming.rename(document, "a", 'new "name"', Limits())
        assert issues.errors or not validate(renamed, Limits()).errors
    with suppress(Error):
        values.encode(renaming.copies(document, ["a", "0"], Limits()))
    with undone(), suppress(Error):
        saved = editing.import_flow(flows.user, document, flows.organization).flow
        assert editing.export_flow(saved) == document
        assert values.copy(outline(saved, document))["valid"] == (not issues.errors)
        with suppress(Error):
            values.encode(variables(flows.user, saved, document, "b", None))
        flows.publish(document)
        assert not issues.errors


def test_any_settings_of_any_node_type(flows):
    secrets.set_secret(flows.user, flows.organization, "KEY", NEW)
    triggers = [name for name, each in NODE_TYPES.items() if each.kind == "trigger"]

    @examples(4)
    @given(st.data())
    def as_trigger(kind, data):
        trigger = {"name": "a", "type": kind, "settings": data.draw(settings_of(kind))}
        go_through_every_reader(flows, flow(trigger, node("b", x="{{ steps.a }}")))

    @examples(3)
    @given(st.data())
    def as_action(kind, data):
        action = {"name": "b", "type": kind, "settings": data.draw(settings_of(kind))}
        go_through_every_reader(flows, flow(node("a", "trigger.manual"), action))

    for kind in NODE_TYPES:
        (as_trigger if kind in triggers else as_action)(kind)


@st.composite
def graphs(draw):
    names = ["a", "b", "c", "d", "e"]
    some = among("start", *names)
    reads = st.builds("{{{{ steps.{}{} }}}}".format, some, among("", ".item", ".count", ".results")) | st.just([1])
    kinds = among(("core.constant", "value"), ("core.for_each", "items"), ("core.transform", "expression"))
    nodes = []
    for name in names:
        kind, key = draw(kinds)
        value = draw(some.map("steps.{}".format) | st.just("1") if key == "expression" else reads)
        nodes.append(node(name, kind, **{key: value}, disabled=draw(among(False, False, True))))
    edges = st.builds("{}{}>{}".format, some, among("", "", ":done", ":error"), among(*names))
    return flow(*nodes, edges=" ".join(draw(st.lists(edges, max_size=6))))


@examples(40)
@given(document=graphs())
def test_any_graph(flows, document):
    go_through_every_reader(flows, document)


FILE = catalog.FlowFile.model_json_schema()


@examples(40)
@given(document=near(FILE, FILE["$defs"]), options=near(FILE["$defs"]["FlowSettings"], FILE["$defs"]))
def test_any_file(flows, document, options):
    go_through_every_reader(flows, document)
    go_through_every_reader(flows, flow(node("a", x=1)) | {"settings": options})


HOOKS = {
    "bearer": node("in", "trigger.http", secret="KEY", methods=["POST", "GET"], dedupe_key="{{ $json.a }}"),
    "header": node("in", "trigger.http", secret="KEY", auth="header", header="X-Token", when="{{ gt $json.a 0 }}"),
    "none": node("in", "trigger.http", auth="none", methods=["POST", "PUT", "HEAD"]),
    **{style: node("in", "trigger.http", secret="KEY", auth=style) for style in SIGN},
    "github_event": node("in", "trigger.github", secret="KEY"),
    "telegram": node("in", "trigger.telegram", secret="KEY"),
}
# As WSGI gives it.
HEADER_TEXT = st.text(st.characters(max_codepoint=255), max_size=8) | joined(
    "t=", "v1=", ",", " ", "9" * 5000, "²", "-1"
)
HEADERS = st.dictionaries(
    among(
        *("AUTHORIZATION", "X_TOKEN", "IDEMPOTENCY_KEY", "CONTENT_ENCODING", "TRANSFER_ENCODING", "COOKIE", "HOST"),
        *("STRIPE_SIGNATURE", "X_SLACK_REQUEST_TIMESTAMP", "WEBHOOK_ID", "WEBHOOK_TIMESTAMP", "X_GITHUB_DELIVERY"),
    ).map("HTTP_{}".format)
    | among("CONTENT_LENGTH", "QUERY_STRING"),
    HEADER_TEXT,
    max_size=2,
)
FORMS = joined("a", "=", "&", "%", "%00", "%ff", "%ED%A0%80", "+", "payload=", "{", "\r\n", "\ufeff")
PART_HEADERS = joined(
    '; name="a"', "; name=", '; filename="\0"', "; filename*=x''%ff", "\r\nContent-Type: ", "; charset=x"
)
PARTS = st.builds("--b\r\nContent-Disposition: form-data{}\r\n\r\n{}\r\n--b--\r\n".format, PART_HEADERS, FORMS)
UPDATES = st.fixed_dictionaries({"update_id": AWKWARD, "message": JSON, "action": JSON, "a": JSON})
BODIES = st.one_of(
    st.tuples(st.just("application/json"), (JSON | UPDATES).map(json.dumps) | joined(*'[]{}":,1', "[" * 2000, "NaN")),
    st.tuples(among("application/x-www-form-urlencoded", "text/plain", ""), FORMS),
    st.tuples(st.just("application/x-www-form-urlencoded"), JSON.map(lambda v: urlencode({"payload": json.dumps(v)}))),
    st.tuples(among("multipart/form-data; boundary=b", "multipart/form-data; boundary=é"), PARTS),
)
# No NUL, which web servers refuse in a header.
CHARSETS = among("utf-8", "utf-16", "utf-32", "utf-7", "utf-8-sig", "cp037", "iso2022_jp", "hex", "idna", '"')
PARAMETERS = among("", "", ";", "; a") | CHARSETS.map("; charset={}".format)


def credentials(style, body):
    return {
        "Authorization": f"Bearer {NEW}",
        "X-Token": NEW,
        "X-Telegram-Bot-Api-Secret-Token": NEW,
        "X-GitHub-Event": "push",
        "X-GitHub-Delivery": "1",
        **SIGN.get(style, SIGN["github"])(NEW, int(clock.now().timestamp()), body),
    }


@pytest.mark.parametrize("style", HOOKS)
def test_any_request_to_a_webhook(flows, client, style):
    secrets.set_secret(flows.user, flows.organization, "KEY", NEW)
    flows.publish(
        flow(HOOKS[style] | {"settings": HOOKS[style]["settings"] | {"path": "in"}}, node("b", x="{{ $json }}"))
    )
    answered = set()

    @examples(30)
    @given(
        BODIES,
        PARAMETERS,
        among("text", "text", "gzip", "cut gzip", "utf-16") | st.binary(max_size=8),
        among(*["POST"] * 12, "GET", "HEAD", "PUT", "TRACE", "é"),
        among(*["in"] * 12, "in/", "in//x", "", "%00", "%ff", "%ED%A0%80", "in%0A", "x" * 5000),
        st.just({}) | HEADERS,
    )
    @example(("application/json", '{"update_id": 1, "a": 1}'), "", "text", "POST", "in", {})
    def send(body, parameters, sent_as, method, path, headers):
        kind, text = body
        packed = gzip.compress(text.encode())
        forms = {"text": text.encode(), "gzip": packed, "cut gzip": packed[:-5], "utf-16": text.encode("utf-16")}
        sent = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in credentials(style, text).items()}
        sent |= {"CONTENT_TYPE": kind + parameters, "HTTP_CONTENT_ENCODING": "gzip" * ("gzip" in str(sent_as))}
        with undone():
            response = client.generic(method, f"/webhook/{path}", forms.get(sent_as, sent_as), **sent | headers)
            answered.add(response.status_code)
            assert response.status_code in (200, 400, 401, 404, 405, 413)
            # A delivery that GitHub has signed leaves a failed run when it is refused.
            traces = {"failed"} if style.startswith("github") and response.status_code in (400, 413) else set()
            assert response.status_code == 200 or set(Run.objects.values_list("status", flat=True)) <= traces
            work()
            assert not Run.objects.filter(finished_at=None).exists()

    send()
    assert 200 in answered
