import minijinja
import pytest

from automations.errors import Invalid
from automations.formats import templates
from automations.limits import Limits

ROWS = [{"n": "9", "s": "Zoe"}, {"n": "250", "s": "Émile"}, {"n": "10.10", "s": "bo"}, {"n": "", "s": None}]
GIVEN = {"rows": ROWS, "nine": "9", "hundred": "100", "null": None, "odd": "1,200.00", "area": "030"}


def render(source, is_html=False):
    return templates.render(source, GIVEN, is_html, Limits())


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[nine > 100, nine > hundred, 1 < nine < 10, nine == 9, nine in [9]]", "[false,false,true,true,true]"),
        ("[null < 1, null > 1, rows[3].n > 0, rows[0].missing <= 0]", "[false,false,false,false]"),
        ("'2030-01-01T10:00:00+02:00' < '2030-01-01T09:00:00Z'", "true"),
        ("[nine + hundred, nine * 2, rows[2].n * 3, 0.1 + 0.2, hundred / 8, nine % 2]", "[109,18,30.3,0.3,12.5,1]"),
        ("'+49' + nine ~ '0' * 2", "+49900"),
        ("[rows|sum(attribute='n'), rows|map(attribute='n')|max, (rows|min(attribute='n')).s]", '[269.1,"250","Zoe"]'),
        ("rows|sort(attribute='n')|map(attribute='s')|join(',')", "Zoe,bo,Émile,"),
        ("rows|sort(attribute='s', reverse=true)|map(attribute='s')|join(',')", "Zoe,Émile,bo,"),
        ("rows|selectattr('n', '>', 100)|map(attribute='s')|join", "Émile"),
        ("'a' ~ null ~ true ~ null|upper ~ null|default('-')", "atrue-"),
        ("rows[:3]|groupby('n')|map(attribute='grouper')|join(' ')", "9 10.10 250"),
        ("{'b': {'x': 1}, 'a': {'x': 2}}|items|sort|map('first')|join", "ab"),
        ("rows[2].n|round(1)", "10.1"),
        ("['b', 'C']|max ~ ['b', 'C']|max(case_sensitive=true)", "Cb"),
    ],
)
def test_numeric_text_and_null(expression, expected):
    assert render(f"{{{{ {expression} }}}}") == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("odd > 100", 'Got 100 and "1,200.00"'),
        ("odd + nine", "Expected a number"),
        ("odd * 2", "Expected a number"),
        ("[nine, 'n/a']|max", "must all be"),
        ("rows|sum(attribute='m')", 'No element has "m"'),
        ("rows.n", "rows is a list"),
        ("rows.n if rows is defined", "rows is a list"),
        ("rows.length", r"Write rows\|length"),
        ("area + hundred", "Write ~ to join"),
        ("1 / 0", "divide by zero"),
        ("1\n+\n2 ~\n3|nothing", "line 4"),
    ],
)
def test_what_has_no_answer_fails(expression, message):
    with pytest.raises(Invalid, match=message):
        render(f"{{{{ {expression} }}}}")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a{% if true %}b{% endif %}\nc", "ab\nc"),
        ("a{% if true %}b{% endif %}\r\nc", "ab\r\nc"),
        ("a {# note #}\nb", "a \nb"),
        ("  {% if true %}a{% endif %}\nb", "  a\nb"),
        ("  {% if true %}\n  a\n  {% endif %}\nb", "  a\nb"),
        ("{# note #}\n{% set a = 1 %}{% set b = 2 %}\nc", "c"),
        ("a{% if true -%}\n  b{% endif -%}\nc", "abc"),
        ("{% macro m() %}a{% endmacro %}\n{{ m() }}", "a"),
        ("{% raw %}{{ 1 > 2 }}{% endraw %}\na", "{{ 1 > 2 }}\na"),
    ],
)
def test_only_a_line_of_tags_loses_its_end(source, expected):
    assert render(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "{{ 1 + 2 * 3 - -4 }} {{ (1 + 2) * 3 }} {{ 2 ** 3 * 2 }} {{ 7 // 2 }} {{ -7 % 3 }} {{ 1e+2|int - 1 }}"
        " {{ 9-1-2 }}",
        "{{ 'a' if not 1 > 2 and 3 not in [1, 2] else 'b' }}{{ 'c' if 1 is not in [2] }}"
        "{{ 'd' if 4 is divisibleby 2 }}",
        "{% for k, v in {'b': 1 + 1, 'a': {'c': 2}.c}|items|sort if v > 1 %}{{ k ~ loop.index * v }}{% endfor %}",
        "{% set s = namespace(n=0) %}{% for i in range(1, 2 + 2) %}{% set s.n = s.n + i %}{% endfor %}{{ s.n }}",
        "{% macro m(a, b=1+1) %}<{{ a * b }}>{% endmacro %}{{ m(2) ~ '<' }}{{ m(*[1, 2]) }}{{ m(1, **{'b': 3}) }}",
        "{{ '}} > %}' ~ \"it's \\\" <\" }} {{ '-' * 3 }} {{ ([1] + [2])|join('<') }} {{ 'abc'[1:3-1] }}"
        " {{ 'abc'[-1] }}",
        "{{ ['<'|safe, '<']|join }} {{ '<'|safe|default('x') }} {{ '<'|e|upper }} {{ 'a b'.split()|reverse|join }}",
        "{% filter upper|trim %} a {% endfilter %}{% set t|upper %}b{% endset %}{{ t }}"
        "{% with a = 1 + 1, b = 2 %}{{ a }}{% endwith %}",
        "{% macro b(x) %}<b>{{ x }}{% endmacro %}{{ b(1) + b(2) + '<' }} {{ '<'|e + '<br>'|safe }} {{ '<'|safe * 2 }}",
        "{{ 1|string + 2|string }} {{ hundred[:1] + hundred[1:] }} {{ (nine ~ 1) + nine }}",
        "{{ '%02d'|format(1) + nine }}",
        "{{ [true, false, true]|sum }} {{ [[1], [2]]|sum(start=[])|join }} {{ rows|sort(attribute='due')|length }}",
        "{{ 'y' if '2030-01-31' > '2030-01' and '2030-01-31' < '2031' and (1, 2) < (1, 3) and [1] > [] and true > 0 }}",
        "{{ rows.n if rows is mapping else 'list' }}",
        "{{ rows.error if rows.error is defined else 'list' }}",
        "{{ range(4)|sum }} {{ range(4)|select('odd')|max }}"
        " {{ 'y' if 'n' in rows[0] and 2 in range(3) and 'o' in 'Zoe' }}",
        "{% for g in rows[:3]|groupby('s')|sort(attribute='grouper') if g.grouper != 'Émile' %}{{ g.grouper }}"
        "{% endfor %}",
        "{% for k, members in rows[:2]|groupby(attribute='x', default='-') %}{{ k }}{{ members|length }}{% endfor %}",
        "{% for r in rows[:2] %}{{ 'x' if loop.index0 % 2 == 0 }}{{ r.s|replace('o', '0')|length + 1 }}{% endfor %}",
        "{{ 'y' if (1, 2) == (1, 2) and 1 in (1, 2) and 'a' in {'a': 1}.keys() }}"
        " {{ rows[0].values()|sort|join }} {{ 'ab'|join('-') }}",
        "{% for n in [[1, [2]]] recursive %}{{ loop(n) if n is sequence else n + 1 }}{% endfor %}"
        "{{ 'y' if true == 1 > 0 }}",
    ],
)
def test_all_else_is_as_in_the_library(source):
    library = minijinja.Environment(auto_escape_callback=lambda name: "html")
    assert render(source, is_html=True) == library.render_str(source, **GIVEN)


def test_needed_names():
    source = "{% if a %}{% set b = 1 %}{% endif %}{{ b }}{{ c|default(1) }}{{ d if d is defined }}{{ range(e.f) }}"
    assert templates.needed_names(source) == {"a", "e"}


def test_joining_markup_escapes_nothing_in_plain_text():
    assert render("{{ '<'|safe + '<' }}") == "<<"
