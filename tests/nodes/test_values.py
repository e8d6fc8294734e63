"""Dates, hashes and base64."""

from uuid import UUID

import pytest

BERLIN = {"timezone": "Europe/Berlin"}


@pytest.mark.parametrize(
    ("settings", "iso"),
    [
        ({"value": "2030-03-30T12:00", "add": {"days": 1}, **BERLIN}, "2030-03-31T12:00:00+02:00"),
        ({"value": "2030-03-30T12:00", "add": {"hours": 24}, **BERLIN}, "2030-03-31T13:00:00+02:00"),
        ({"value": "2030-03-31T02:30", **BERLIN}, "2030-03-31T03:30:00+02:00"),
        ({"value": "2030-10-27T01:30Z", "start_of": "hour", **BERLIN}, "2030-10-27T02:00:00+01:00"),
        ({"value": "2030-01-31", "add": {"months": 1}}, "2030-02-28T00:00:00+00:00"),
        ({"value": "2030-01-06T23:30Z", "start_of": "week", **BERLIN}, "2030-01-07T00:00:00+01:00"),
        ({"value": " 01/02/2030", "read_as": "%d/%m/%Y"}, "2030-02-01T00:00:00+00:00"),
        ({"value": 20300102, "read_as": "%Y%m%d"}, "2030-01-02T00:00:00+00:00"),
        ({"value": "2 Jan 2030 10:00 GMT", "read_as": "%d %b %Y %H:%M %Z", **BERLIN}, "2030-01-02T11:00:00+01:00"),
        ({"value": "86400000", "read_as": "unix_ms"}, "1970-01-02T00:00:00+00:00"),
    ],
)
def test_calculate(output, settings, iso):
    assert output("date.calculate", **settings)["iso"] == iso


@pytest.mark.parametrize("value", ["01/02/2030", 20300102, "20300102", None])
def test_an_ambiguous_time_is_not_guessed(error, value):
    assert "set read_as" in error("date.calculate", value=value)


def test_difference(output, error):
    span = {"start": "2030-03-30T12:00", "end": "2030-03-31T12:00", **BERLIN}
    assert [output("date.difference", **span, unit=unit)["value"] for unit in ("days", "hours")] == [1, 23]
    assert output("date.difference", start="2032-02-29", end="2030-03-01", unit="years") == {"value": -1}
    assert "9999" in error("date.calculate", add={"years": 10**6})


def test_hashes_match_the_standards_own_examples(output, store):
    assert output("crypto.hash", text="abc")["value"].startswith("ba7816bf8f01cfea")
    store("KEY", "Jefe", signing=True)
    assert output("crypto.hmac", text="what do ya want for nothing?", secret="KEY")["value"].startswith("5bdcc146bf60")
    assert UUID(output("crypto.uuid")["value"]).version == 4


def test_base64(output, error):
    assert output("base64.encode", text="ü?>>", url_safe=True) == {"value": "w7w_Pj4="}
    assert [output("base64.decode", text=text)["value"] for text in ("w7w_Pj4", "w7w/\r\nPj4=")] == ["ü?>>"] * 2
    assert "not base64" in error("base64.decode", text="a*bc")
    assert "file.create" in error("base64.decode", text="/w==")


def test_formats_and_patterns(output, error):
    assert (
        output("date.calculate", value="1970-01-01T00:01Z", format="%s %%s", timezone="Asia/Tokyo")["text"] == "60 %s"
    )
    assert "is not a time like" in error("date.calculate", value="01/01", read_as="%d/%d")
