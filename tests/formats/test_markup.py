import pytest
import xmltodict

from automations.errors import Invalid
from automations.formats import markup, xml_objects


def extract(html, each, selector, attribute="", all=False, base_url=""):
    fields = {"v": {"selector": selector, "attribute": attribute, "all": all}}
    return [row["v"] for row in markup.extract(html, each, fields, base_url)]


def test_a_field_is_looked_for_inside_its_row():
    page = "<div class=row>a<div>1</div></div><div class=row>b</div>"
    assert extract(page, ".row", "div") == ["1", None]
    assert extract(page, ".row", "div", all=True) == [["1"], []]
    assert extract(page, ".row", ".row:first-child") == [None, None]
    assert extract("<a href=/1>x</a><a href=/2>y</a>", "a", "a", "href") == ["/1", "/2"]


def test_an_element_comes_once_and_in_the_pages_order():
    page = "<p class=b>x</p><p class='a b'>y</p><p class=a>y</p>"
    assert extract(page, ".a, .b", "") == extract(page, "", ".a, .b", all=True)[0] == ["x", "y", "y"]


def test_base():
    assert extract("<base href='/shop/'><a href=p>", "a", "", "href", base_url="https://a.test/x/") == [
        "https://a.test/shop/p"
    ]
    assert extract("<base href=https://b.test/><img src=p>", "img", "", "src") == ["https://b.test/p"]


@pytest.mark.parametrize(
    ("inner", "text"),
    [
        ("Do <b>not</b> open", "Do not open"),
        ("See <b>this <i>one</i></b>", "See this one"),
        ("<b>Note</b>: x", "Note: x"),
        ("10<b>kg</b>", "10"),
        ("<b>kg</b>10", "10"),
        ("<b>Do </b>open", "Do open"),
        ("<b>W</b>ord <b>two</b>", "Word two"),
        ("\n  10\n  <b>kg</b>\n", "10"),
    ],
)
def test_text_around_elements(inner, text):
    assert xml_objects.read(f"<p>{inner}</p>", [])["p"]["#text"] == text


def test_elements_that_alternate_keep_their_order():
    text = '<d id="1"><k>a</k><n>1</n><k>b</k><s></s><k>c</k></d>'
    value = xml_objects.read(text, [])["d"]
    assert value == {"@id": "1", "k": ["a", "b", "c"], "n": "1", "s": None, "#order": ["k", "n", "k", "s", "k"]}
    assert xml_objects.write("d", value).endswith(text)
    edited = xml_objects.write("d", value | {"k": ["a"], "n": ["1", "2"]})
    assert edited.endswith("<k>a</k><n>1</n><s></s><n>2</n></d>")


def test_data_has_the_form_that_the_writer_takes():
    text = '<r xmlns:x="u">\n <x:a b="1"> t </x:a><!-- c -->\n <e/><e><![CDATA[<]]></e><one><f>1</f></one>\n</r>'
    assert xml_objects.read(text, ["one"]) == xmltodict.parse(text, force_list=["one"])


def test_a_value_beside_an_element_is_read_as_it_was_written():
    value = {"currency": "EUR", "#text": "-10"}
    assert xml_objects.read(xml_objects.write("price", value), []) == {"price": value}


def test_an_entity_from_an_outside_dtd_does_not_vanish():
    with pytest.raises(Invalid, match="eacute"):
        xml_objects.read('<!DOCTYPE a SYSTEM "a.dtd"><a>caf&eacute;</a>', [])
