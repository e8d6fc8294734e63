import pytest

from automations.nodes import lists

ORDERS = [
    {"id": 1, "city": "Oslo", "total": "10.10"},
    {"id": 2, "city": "bern", "total": 9},
    {"id": 3, "city": "Oslo", "total": 0.2},
    {"id": 4, "city": None, "total": None},
]


def ids(output):
    return [each["id"] for each in output["items"]]


def test_filter(output, error):
    assert ids(output("list.filter", ORDERS, left="{{ $json.city }}", operator="eq", right="Oslo")) == [1, 3]
    assert ids(output("list.filter", ORDERS, left="{{ $json.id }}", operator="in", right=["2", 4, True])) == [2, 4]
    assert "null" in error("list.filter", ORDERS, left="{{ $json.total }}", operator="gt", right=1)


def test_an_element_is_json_while_other_roots_stay(output):
    given = {"rate": 2, "rows": [{"n": 1}, {"n": "3", "text": "{{ trigger.rate }}"}]}
    made = output(
        "list.map", given, items="{{ $json.rows }}", keep=True, value={"twice": "{{ mul $json.n trigger.rate }}"}
    )
    assert made["items"] == [{"n": 1, "twice": 2}, {"n": "3", "text": "{{ trigger.rate }}", "twice": 6}]


def test_a_bad_element_is_named(error):
    assert error("list.map", [1, "x"], value="{{ add $json 1 }}").startswith("Element 1: ")


def test_a_map_stops_at_the_size_limit(error, settings):
    settings.AUTOMATIONS_MAX_OUTPUT_BYTES = 100_000
    assert "MAX_OUTPUT_BYTES" in error("list.map", list(range(10_000)), value="{{ trigger }}")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"by": "{{ $json.total }}"}, [3, 2, 1, 4]),
        ({"by": "{{ $json.total }}", "descending": True}, [1, 2, 3, 4]),
        ({"by": "{{ $json.city }}"}, [2, 1, 3, 4]),
        ({"by": ["{{ $json.city }}", "{{ $json.total }}"]}, [2, 3, 1, 4]),
    ],
)
def test_sort(output, settings, expected):
    assert ids(output("list.sort", ORDERS, **settings)) == expected


def test_times_sort_by_the_instant_and_mixed_values_do_not_sort(output, error):
    times = ["2030-01-01T09:00:00+00:00", "2030-01-01T10:00:00+02:00"]
    assert output("list.sort", times)["items"] == times[::-1]
    assert "must all be" in error("list.sort", [1, "a"])


def test_limit_unique_and_batch(output, error):
    assert ids(output("list.limit", ORDERS, count=2, skip=1)) == [2, 3]
    assert ids(output("list.limit", ORDERS, count=2, from_end=True)) == [3, 4]
    assert ids(output("list.unique", ORDERS[:3], by="{{ $json.city }}")) == [1, 2]
    assert output("list.unique", [{"a": 1, "b": 2}, {"b": 2, "a": 1}, 1, True])["count"] == 3
    assert "by is null" in error("list.unique", ORDERS, by="{{ $json.misspelt }}")
    assert output("list.batch", [1, 2, 3], size=2)["items"] == [[1, 2], [3]]


def test_compare(output, error):
    after = [ORDERS[0], ORDERS[1] | {"total": 1}, {"id": 5}]
    assert output("list.compare", after, before=ORDERS[:3], by="{{ $json.id }}") == {
        "added": [{"id": 5}],
        "removed": [ORDERS[2]],
        "changed": [{"before": ORDERS[1], "after": after[1]}],
        "same": [ORDERS[0]],
    }
    assert "list.unique" in error("list.compare", ORDERS[:3], before=[], by="{{ $json.city }}")


def test_totals_are_exact_and_pass_over_empty_values(output):
    totals = {name: {"operation": name, "of": "{{ $json.total }}"} for name in ("sum", "count", "min", "max", "last")}
    assert output("list.aggregate", ORDERS, totals=totals) == {
        "sum": 19.3,
        "count": 3,
        "min": 0.2,
        "max": "10.10",
        "last": 0.2,
    }
    assert output("list.aggregate", [], totals={"a": {"operation": "average"}}) == {"a": None}
    assert output("list.group", ORDERS, by="{{ $json.city }}", totals={"sum": totals["sum"]})["items"] == [
        {"key": "Oslo", "count": 2, "sum": 10.3},
        {"key": "bern", "count": 1, "sum": 9},
        {"key": None, "count": 1, "sum": 0},
    ]


def test_a_key_is_the_same_however_its_number_is_written(output):
    before, after = [{"id": 1, "line": 2}], [{"id": "1", "line": 2.0}]
    for by in ("{{ $json.line }}", ["{{ $json.id }}", "{{ $json.line }}"], "{{ $json }}"):
        assert output("list.compare", after, before=before, by=by)["same"] == after
    groups = output("list.group", [10, 10.0, "10", None, "null", "1.1", "1.10", 1, True], by="{{ $json }}")["items"]
    assert [each["count"] for each in groups] == [3, 1, 1, 1, 1, 1, 1]


def test_an_empty_list_is_an_empty_value_in_totals(output):
    assert output("list.aggregate", [[], 3, 1], totals={"least": {"operation": "min"}}) == {"least": 1}


def test_a_filter_names_the_element_that_it_cannot_compare(error):
    assert error("list.filter", [1, None], left="{{ $json }}", operator="gt", right=0).startswith("Element 1: ")


@pytest.mark.parametrize(
    ("left", "operator", "right"),
    [
        ("{{ $json.id }}", "in", '{{ split "," trigger.ids }}'),
        ("{{ trigger.rows }}", "contains", "{{ $json }}"),
        ("{{ $json }}", "in", "{{ trigger.rows }}"),
    ],
)
def test_a_filter_goes_through_a_long_list_once(output, monkeypatch, left, operator, right):
    looks, as_number = [], lists.as_number
    monkeypatch.setattr(lists, "as_number", lambda value: looks.append(value) or as_number(value))
    given = {"rows": [{"id": n} for n in range(200)], "ids": ",".join(map(str, range(200)))}
    made = output("list.filter", given, items="{{ $json.rows }}", left=left, operator=operator, right=right)
    assert (made["count"], len(looks)) == (200, 400)
