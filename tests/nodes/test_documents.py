import base64
import io
import zipfile
from datetime import date

import openpyxl
import pytest

from automations.graph.issues import InvalidFlow

PEOPLE = [{"name": "Zoë", "zip": "01234"}, {"name": "Lee, Bo", "zip": "99"}]


@pytest.fixture
def file(output):
    return lambda content: output("file.create", name="given", base64=base64.b64encode(content).decode())


@pytest.fixture
def content(output):
    return lambda reference: base64.b64decode(output("file.read", reference, as_base64=True)["text"])


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        'name,zip\nZoë,01234\n"Lee, Bo",99',
        "\ufeffname;zip\r\nZoë;01234\r\nLee, Bo;99\r\n",
        "sep=;\nname;zip\nZoë;01234\nLee, Bo;99",
        "name\tzip\rZoë\t01234\r\r\t\rLee, Bo\t99",
        'Customers,\n,\n name , zip,\nZoë, 01234,\n"Lee, Bo",99,\n',
    ],
)
def test_csv_as_people_save_it(output, file, text):
    assert output("csv.read", source=text)["items"] == output("csv.read", file(text.encode()))["items"] == PEOPLE


def test_csv_columns_match_in_any_case(output):
    assert output("csv.read", source="ZIP,Age,Name\n01234,3,Zoë", columns=["name", "zip"])["items"] == PEOPLE[:1]
    assert output("csv.read", source="name,zip\nZoë,01234\nTotal,1", footer_rows=1)["items"] == PEOPLE[:1]
    assert output("csv.read", source="Zoë,01234", columns=["name", "zip"], header_row=0)["items"] == PEOPLE[:1]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a,b\n1,2\n3,4,5\n6,7", {}, "Row 3 has a value in the unnamed column 3"),
        ('a,b\n1,"2\n3,4', {}, "A quote may not be closed"),
        ("a,b\nx,2\nTotal:,2\n", {}, "Row 3 looks like a total"),
        ("amount\n1,5\n2,5\n3,5", {}, "Set header_row to 1 for a single column"),
        ("a,a\n1,2", {}, 'two columns called "a"'),
        ("name,b\n1,2", {"columns": ["nme"]}, 'Did you mean "name"?'),
    ],
)
def test_unclear_csv(error, text, settings, message):
    assert message in error("csv.read", source=text, **settings)


def test_another_encoding_is_asked_for(output, error, file):
    given = file("name,zip\nZoë,01234".encode("cp1252"))
    assert "Set encoding" in error("csv.read", given)
    assert output("csv.read", given, encoding="windows-1252")["items"] == PEOPLE[:1]


def test_no_written_cell_is_a_formula(output, content):
    rows = [{"=a": "=1+1", "b": -5, "c": "@x", "d": 8202522731445525542, "e": {"f": None}}]
    assert content(output("csv.write", rows)).decode("utf-8-sig").splitlines() == [
        "'=a,b,c,d,e",
        '\'=1+1,-5,\'@x,8202522731445525542,"{""f"":null}"',
    ]
    header, cells = openpyxl.load_workbook(io.BytesIO(content(output("xlsx.write", rows)))).active.rows
    assert [cell.value for cell in cells] == ["=1+1", -5, "@x", "8202522731445525542", '{"f":null}']
    assert "f" not in {cell.data_type for cell in (*header, *cells)}


def test_xlsx(output, error, file):
    rows = [["Report"], [], ["n", "day", "ok"], [0.1 + 0.2, date(2030, 1, 2), True], [], [2.0, None, " x "]]
    assert output("xlsx.read", file(workbook(data=rows)))["items"] == [
        {"n": 0.3, "day": "2030-01-02", "ok": True},
        {"n": 2, "day": None, "ok": "x"},
    ]
    two = file(workbook(one=[["a"], [1]], two=[["a"], [2]]))
    assert "Name a sheet" in error("xlsx.read", two)
    assert output("xlsx.read", two, sheet="TWO")["items"] == [{"a": 2}]
    assert "no xlsx workbook" in error("xlsx.read", file(b"a,b"))
    assert "Row 2, column 1" in error("xlsx.write", [{"a": "x" * 40_000}])


def test_a_workbook_that_unpacks_to_too_much(error, file, settings):
    settings.AUTOMATIONS_MAX_FILE_BYTES = 100_000
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    assert "unpacked size" in error("xlsx.read", file(data.getvalue()))


def test_xml(output, error, file):
    value = {"order": {"@id": "7", "line": ["a < b"]}}
    text = output("xml.write", root="order", value=value["order"])["text"]
    assert output("xml.read", source=f"\ufeff\n{text}", lists=["line"]) == {"value": value}
    latin = file('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>'.encode("latin-1"))
    assert output("xml.read", latin) == {"value": {"a": "é"}}
    assert "entities" in error("xml.read", source='<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')
    assert "cannot be written" in error("xml.write", root="a", value={"b><c": 1})


def test_html_and_markdown(output, error):
    page = '<li><a href="/1">One &amp; <b>all</b></a><i>x</i><i>y</i><li>Two<script>no</script>'
    fields = {"name": "a", "url": {"selector": "a", "attribute": "href"}, "tags": {"selector": "i", "all": True}}
    assert output("html.extract", source=page, each="li", fields=fields, base_url="https://a.test/b/")["value"] == [
        {"name": "One & all", "url": "https://a.test/1", "tags": ["x", "y"]},
        {"name": None, "url": None, "tags": []},
    ]
    assert "selector" in error("html.extract", source=page, fields={"a": "a[["})
    assert output("html.to_text", source=page) == {"text": "One & allxy\nTwo"}
    made = output("markdown.to_html", source="**a** <b> [c](javascript:d)")
    assert made == {"text": "<p><strong>a</strong> &lt;b&gt; [c](javascript:d)</p>\n"}


def test_feeds(output, error, endpoint):
    atom = """<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><id>urn:1</id><title>a &lt; b</title>
        <link href="/one"/><updated>2030-01-02T03:00:00+01:00</updated>
        <summary type="html">&lt;p&gt;Hi&lt;/p&gt;</summary></entry></feed>"""
    rss = '\ufeff<rss version="2.0"><channel><item><title>T</title><link>javascript:x</link></item></channel></rss>'
    for body in (atom, rss, "<html></html>"):
        endpoint.reply("/", body=body.encode())
    [entry] = output("feed.read", url=endpoint.url)["items"]
    assert (entry["id"], entry["title"], entry["summary"]) == ("urn:1", "a < b", "Hi")
    assert (entry["link"], entry["published"][:19]) == (f"{endpoint.url}/one", "2030-01-02T02:00:00")
    assert [(each["title"], each["link"]) for each in output("feed.read", url=endpoint.url)["items"]] == [("T", "")]
    assert "neither RSS nor Atom" in error("feed.read", url=endpoint.url)


def test_a_template_escapes_and_never_evaluates_data(output):
    template = "{% for row in item if row.n > 1 %}{{ row.text }}{{ row.none }}{{ row.ok }}{% endfor %}{{ sign }}"
    rows = [{"n": 1}, {"n": 2, "text": "<b>{{ 7 * 7 }}", "none": None, "ok": True}]
    assert output("text.template", rows, template=template, values={"sign": "!"})["text"] == "&lt;b&gt;{{ 7 * 7 }}true!"
    assert (
        output("text.template", rows, template=template, values={"sign": ""}, html=False)["text"]
        == "<b>{{ 7 * 7 }}true"
    )
    with pytest.raises(InvalidFlow, match="line 1"):
        output("text.template", template="{% for %}")


def test_a_runaway_template_fails_only_its_step(output, error, settings):
    settings.AUTOMATIONS_MAX_FORMAT_BYTES = 200 * 2**20
    doubling = "{% set s = namespace(t='x' * 1000) %}{% for n in range(40) %}{% set s.t = s.t ~ s.t %}{% endfor %}"
    assert "MAX_FORMAT_BYTES" in error("text.template", template=doubling)
    looping = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}"
    assert "instructions" in error("text.template", template=looping)
    assert output("text.template", template="{{ 1 + 1 }}") == {"text": "2"}


def test_a_template_that_crashes_the_parser_is_only_invalid(output):
    with pytest.raises(InvalidFlow, match="too many parts"):
        output("text.template", template="{{ item" + "|e" * 49_000 + " }}")


def test_a_template_does_not_read_other_roots_as_empty(output):
    with pytest.raises(InvalidFlow, match="under values"):
        output("text.template", template="Hi {{ trigger.name }}")
    made = output("text.template", {"name": "Bo"}, template="{{ trigger.name }}", values={"trigger": "{{ trigger }}"})
    assert made == {"text": "Bo"}


def test_a_file_that_is_missing_is_not_uploaded_as_an_empty_one(error, endpoint):
    assert "file is null" in error("http.request", url=endpoint.url, method="PUT", file="{{ $json.misspelt }}")
    assert not endpoint.calls


def test_a_pages_text_is_what_a_reader_sees(output):
    page = (
        "<header>a</header><footer>b</footer><p>9<script>[1]</script></p><table><td>c<td>d</table><a href='//[x'></a>"
    )
    assert output("html.to_text", source=page) == {"text": "a\nb\n9\nc d"}
    fields = {"price": "p", "data": "script", "link": {"selector": "a", "attribute": "href"}}
    found = output("html.extract", source=page, fields=fields, base_url="https://a.test")
    assert found == {"value": {"price": "9", "data": "[1]", "link": "//[x"}}


def test_line_ends_survive_a_workbook(output):
    rows = [{"address": "1 High St\r\nLeeds"}]
    assert output("xlsx.read", output("xlsx.write", rows))["items"] == rows


def test_a_file_is_read_in_the_encoding_that_it_names(output, error, file):
    xml = '<?xml version="1.0" encoding="Shift_JIS"?><a>東京</a>'
    for encoding in ("shift_jis", "utf-16", "utf-8"):
        assert output("xml.read", file(xml.encode(encoding))) == {"value": {"a": "東京"}}
    page = file("<meta charset=windows-1251><p>Привет".encode("cp1251"))
    assert output("html.extract", page, fields={"p": "p"}) == {"value": {"p": "Привет"}}
    unnamed = file("<a>Привет</a>".encode("cp1251"))
    assert "Set encoding" in error("html.to_text", unnamed)
    assert output("xml.read", unnamed, encoding="windows-1251") == {"value": {"a": "Привет"}}
    assert output("csv.read", file("name\tzip\nZoë\t01234".encode("utf-16")))["items"] == PEOPLE[:1]
    assert "Use xlsx.read" in error("csv.read", file(workbook(data=[["a"]])))


def test_a_template_does_not_read_an_unknown_name_as_empty(output):
    with pytest.raises(InvalidFlow, match=r"write item\.name"):
        output("text.template", {"name": "Bo"}, template="Hi {{ name }}")
