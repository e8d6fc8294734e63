from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from automations import values
from automations.errors import Error, Invalid, TooLarge
from automations.limits import Limits
from automations.references.compare import BINARY, UNARY
from automations.references.scope import Scope
from automations.references.templates import JsonTemplate, compile_text

DATA = {
    "n": 7,
    "rows": [{"id": 1}, {"id": 2}],
    "none": [],
    "box": {"length": 30},
    "first name": "Ana",
    "x-id": "h",
    "größe": 3,
    "0": "zero",
    "headers": {"X-Kind": "push"},
    "sly": "{{ trigger.n }}",
    "odd": "a/b?c#d é",
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)


def scope(trigger=DATA, **limits):
    now = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)
    return Scope(Limits(**limits), lambda: now, {"id": "f"}, {"id": "r"}, ["LISTED"], trigger)


def evaluate(text, given=None, **options):
    return compile_text(text, [], **options)(given or scope())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{{trigger.n}}", 7),
        (" {{ trigger.n }}", " 7"),
        ("{{ trigger.rows.1.id }}-{{ trigger.rows[0].id }}", "2-1"),
        ('{{ trigger["first name"] }}{{ trigger.x-id }}{{ trigger.größe }}{{ trigger[0] }}', "Anah3zero"),
        ("{{ trigger.rows.0 }}|{{ null }}|{{ true }}", '{"id":1}||true'),
        ("{{ trigger.__class__ }}", None),
        ("{{ trigger.n.real }}", None),
        ("{{ trigger.headers.x-kind }}", "push"),
        ('{{ index trigger.headers "X-KIND" }}', "push"),
        ("{{ trigger.sly }}!", "{{ trigger.n }}!"),
        ('{{ "{{" }} x {{ "}}" }}', "{{ x }}"),
        ('{"a":{{ trigger.n }}}', '{"a":7}'),
        ('{{ " Ab " | trim | upper }}', "AB"),
        ('{{ "a,b" | split "," | join "+" | replace "+" "-" }}', "a-b"),
        ('{{ split "," "" }}', []),
        ('{{ default "x" "" }}{{ default "x" null }}{{ default "x" 0 }}{{ default "x" false }}', "xx0false"),
        ("{{ len trigger.rows }}", 2),
        ("{{ trigger.rows.length }} {{ trigger.none.length }} {{ trigger.x-id.length }}", "2 0 1"),
        ("{{ trigger.box.length }}|{{ trigger.length }}|{{ trigger.n.length }}", "30||"),
        ('{{ index trigger.rows "length" }}', 2),
        ("{{ trigger.rows.2.id }}{{ index trigger.rows -1 }}", ""),
        ("{{ hasKey trigger.rows 1 }} {{ hasKey trigger.rows 2 }}", "true false"),
        ('{{ hasKey trigger.none "id" }} {{ hasKey "text" "length" }}', "false false"),
        ('{{ default "x" trigger.none.id }}', "x"),
        ("{{ default (div 1 0) trigger.n }}", 7),
        ('{{ and (hasKey trigger "m") (gt trigger.m 1) }}', False),
        ("{{ or 0 trigger.n (div 1 0) }}", True),
        ("{{ trigger.rows | json | jsonParse }}", DATA["rows"]),
        ('{{ toInt "12.9" }}', 12),
        ('{{ toFloat "12" }}', 12.0),
        ('{{ toBool "False" }}', False),
        ("{{ toString 7 }}", "7"),
        ("{{ now }}", "2030-01-02T03:04:05Z"),
        ('{{ hasKey trigger "n" }} {{ hasKey trigger "m" }}', "true false"),
        ("{{ add 0.1 0.2 }}", 0.3),
        ('{{ mul "19.99" 3 }}', 59.97),
        ("{{ add 8202522731445525542 1 }}", 8202522731445525543),
        ('{{ add "12345678901234567890.12" 1 }}', "12345678901234567891.12"),
        ("{{ add 12345678901234567 0.01 }}", "12345678901234567.01"),
        ('{{ div "12345678901234567.89" 1 }}', "12345678901234567.89"),
        ("{{ mul (div 1 3) 0.7 }}", 0.2333333333333333),
        ("{{ 1 | sub 5 }}", 4),
        ("{{ div 6 3 }}", 2),
        ("{{ div 0.3 0.1 }}", 3.0),
        ("{{ div 7 2 }}", 3.5),
        ('{{ and (gt trigger.n "6") (not (eq 1 true)) (or false (le 1 1)) }}', True),
    ],
)
def test_value(text, expected):
    result = evaluate(text)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ trigger.n + 1 }}", "no operators"),
        ("{{ trigger.n", "not closed"),
        ("{{ }}", "Cannot read"),
        ("{{ triger.n }}", 'Did you mean "trigger"'),
        ("{{ uper trigger.n }}", 'Did you mean "upper"'),
        ("{{ upper }}", "takes 1 argument, not 0"),
        ("{{ 1 | add 2 3 }}", "takes 2 arguments, not 3"),
        ("{{ 1 | trigger.n }}", "only a function"),
        ("{{ secrets.KEY | upper }}", "secret cannot be given"),
        ('{{ $node["a"].data }}', r"\.json"),
        ("{{" + "not (" * 100 + "1" + ")" * 100 + "}}", "nest more than"),
        ("{{ add 1 null }}", "add: Expected a number, got null"),
        ("{{ add 1 true }}", "Expected a number"),
        ("{{ div 1 0 }}", "zero"),
        ("{{ and 1 (div 1 0) }}", "zero"),
        ("{{ default 1 (div 1 0) }}", "zero"),
        ("{{ and 1 }}", "at least 2 arguments"),
        ("{{ mul 1e300 1e300 }}", "too large"),
        ('{{ toBool "maybe" }}', "true or false"),
    ],
)
def test_refusal(text, message):
    with pytest.raises(Invalid, match=message):
        evaluate(text)


def test_a_missing_path_is_logged():
    given = scope()
    assert evaluate("{{ trigger.nope }}", given) is None
    assert "trigger.nope" in given.logs[0]


@pytest.mark.parametrize(
    "text",
    [
        "trigger.rows.id",
        "trigger.none.id",
        'index trigger.rows "id"',
        'hasKey trigger.rows "id"',
        "default 1 trigger.rows.id",
    ],
)
def test_a_key_asked_of_a_list_says_how_to_loop(text):
    with pytest.raises(Invalid, match=r'"id" was asked of an? (empty )?list.*core\.for_each'):
        evaluate(f"{{{{ {text} }}}}")


def test_only_listed_environment_variables_are_read(monkeypatch):
    monkeypatch.setenv("LISTED", "yes")
    monkeypatch.setenv("OTHER", "no")
    assert evaluate("{{ $env.LISTED }}/{{ $env.OTHER }}") == "yes/"


def test_in_a_url_later_references_are_encoded_unless_raw():
    text = '{{ "http://h/a" }}/{{ trigger.odd }}/{{ "x/y" | raw }}/{{ ".." }}'
    assert evaluate(text, escaping="url") == "http://h/a/a%2Fb%3Fc%23d%20%C3%A9/x/y/%2E%2E"


@pytest.mark.parametrize(
    "text", ["{{ trigger }}" * 11, '{{ replace "x" trigger trigger }}', '{{ join trigger (split "" trigger) }}']
)
def test_text_cannot_grow_past_the_limits(text):
    with pytest.raises(TooLarge, match="AUTOMATIONS_MAX_"):
        evaluate(text, scope("x" * 100, max_run_bytes=1_000, max_output_bytes=1_000))


@pytest.mark.parametrize(
    ("left", "operator", "right", "expected"),
    [
        ("7", "eq", 7, True),
        ("7.0", "eq", "7", False),
        (7.0, "eq", 7, True),
        (True, "eq", 1, False),
        ([True], "eq", [1], False),
        ({"a": "1", "b": 2}, "eq", {"b": 2, "a": 1}, True),
        (None, "neq", "", True),
        ("8202522731445525542", "eq", 8202522731445525543, False),
        ("10", "gt", "9", True),
        ("2030-01-01T01:00:00+02:00", "lt", "2030-01-01", True),
        ([1, 2], "contains", "2", True),
        ("abc", "contains", "B", False),
        ("a", "in", {"a": 1}, True),
        (12345, "starts_with", 12, True),
        ("a.csv", "ends_with", ".csv", True),
    ],
)
def test_comparison(left, operator, right, expected):
    assert BINARY[operator](left, right) is expected


@pytest.mark.parametrize("left", [None, True, "", "abc", "NaN", "1_000", "2030-01-01", [1]])
def test_ordering_refuses_what_is_no_number(left):
    with pytest.raises(Invalid, match="Cannot order"):
        BINARY["gt"](left, 5)


def test_empty_is_not_falsy():
    assert [UNARY["empty"](each) for each in (None, "", [], {}, 0, False)] == [True] * 4 + [False] * 2


@given(JSON)
def test_any_value_comes_through_a_template_unchanged(value):
    template = JsonTemplate()
    template.add("fixed", value, literal=True)
    template.add("read", [{"deep": "{{ trigger }}"}, [], {}])
    rendered = values.decode(template.build()(scope(value)))
    assert repr(rendered) == repr({"fixed": value, "read": [{"deep": value}, [], {}]})


@given(st.lists(st.sampled_from([*'{}()|".[]\\ -$1e', "{{", "}}", "trigger", "steps", "add ", "len ", "\\ud800"])))
def test_any_text_gives_a_value_or_a_clear_error(pieces):
    try:
        outcome = values.encode(evaluate("{{" + "".join(pieces) + "}}"))
    except Error as error:
        outcome = str(error)
    assert outcome


def test_splitting_cannot_multiply_a_text_without_end():
    with pytest.raises(Error, match="MAX_OUTPUT_BYTES"):
        evaluate('{{ "x" ' + '| split "" | toString ' * 8 + "}}", scope(max_output_bytes=1_000))


def test_arguments_cannot_pile_up():
    text = "eq (upper trigger) (" * 9 + "not 1" + ")" * 9
    given = scope("x" * 100, max_run_bytes=500)
    with pytest.raises(Error, match="MAX_RUN_BYTES"):
        evaluate(f"{{{{ {text} }}}}", given)
    assert evaluate("{{ eq (upper trigger) (upper trigger) }}" * 9, given) == "true" * 9
