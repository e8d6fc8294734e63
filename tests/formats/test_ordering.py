import pytest

from automations.errors import Invalid
from automations.formats.ordering import extreme, sorted_indexes


def ordered(found, descending=False):
    return [found[index] for index in sorted_indexes(found, descending)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Ärger", "azur", "Emil", "Émile", "Łódź", "Lyon", "Øre", "Oslo", "Straße", "Strasz", "Zoe"],
        ["cote", "Coté", "co\u0302te", "coter"],
        ["ёж", "ель", "ива", "икс", "йети"],
        ["300", "1984", "Dune", "Emma", "Heat"],
        ["030 1234", "040 123 456", "050 12"],
        ["10.0.0.1", "10.0.0.2"],
        ["192.168.10.100", "192.168.100.5"],
        ["08:15", "9:00", "10:30"],
    ],
)
def test_text(expected):
    assert ordered(expected[::-1]) == expected
    assert ordered(expected, descending=True) == expected[::-1]


def test_a_placeholder_comes_last_in_both_directions():
    found = ["100", None, "n/a", "9", "20"]
    assert ordered(found) == ["9", "20", "100", "n/a", None]
    assert ordered(found, descending=True) == ["100", "20", "9", "n/a", None]
    assert ordered([100, "#N/A", 9, 20.5], descending=True) == [100, 20.5, 9, "#N/A"]
    times = ["soon", "2030-01-01T09:00:00Z", "2030-01-01T10:00:00+02:00"]
    assert ordered(times) == times[::-1]
    with pytest.raises(Invalid, match='Got "100" and "n/a"'):
        extreme(found, greatest=True)


@pytest.mark.parametrize(
    "found",
    [
        ["950.00", "1,200.00", "80"],
        ["9,5", "10,5"],
        ["$9", "$10"],
        ["9 %", "10 %"],
        ["02.01.2030", "01.02.2030"],
        ["9 EUR", "10 EUR"],
        ["USD 9.50", "USD 10.00"],
        ["1/2/30", "12/1/29"],
        ["Jan 5, 2030", "February 1, 2030"],
        ["5-Jan-30", "1-Feb-30"],
        ["Wed, 01 Jul 2026 10:00:00 +0200", "Thu, 02 Jul 2026 10:00:00 GMT"],
    ],
)
def test_local_spellings_are_not_ordered_as_text(found):
    with pytest.raises(Invalid, match="Cannot order"):
        ordered(found)
    with pytest.raises(Invalid, match="order"):
        extreme(found, greatest=False)
