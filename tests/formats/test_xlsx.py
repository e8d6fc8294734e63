import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import MAC_EPOCH

from automations.errors import Invalid
from automations.formats import workbooks
from automations.formats.cells import Covered
from automations.formats.tables import Layout
from automations.formats.xlsx_cells import with_merges
from automations.limits import Limits


def read(data, sheet=None, merged=None, columns=(), header_row=None, footer_rows=None):
    return workbooks.read(data, sheet, merged, Layout(columns, header_row, footer_rows, Limits()))["items"]


def book_of(*rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    return book


def saved(book, *replacements):
    book.save(data := io.BytesIO())
    with zipfile.ZipFile(data) as before, zipfile.ZipFile(result := io.BytesIO(), "w") as after:
        for name in before.namelist():
            text = before.read(name).decode()
            for old, new in replacements:
                text = text.replace(old, new)
            after.writestr(name, text)
    return result.getvalue()


def test_strict_open_xml():
    book = book_of(["day", "n"], [date(2030, 1, 2), 1])
    book.iso_dates = True
    old, new = "schemas.openxmlformats.org", "purl.oclc.org/ooxml"
    spaces = [(f"{old}/{part}/2006/", f"{new}/{part}/") for part in ("spreadsheetml", "officeDocument")]
    assert read(saved(book, *spaces)) == [{"day": "2030-01-02", "n": 1}]


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (1234, "00000", "01234"),
        (123456, "00000", "123456"),
        (12345678, r"00000\-0000", "01234-5678"),
        (42, '"INV-"0000', "INV-0042"),
        (191, r"000\.000\.000\-00;@", "000.000.001-91"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (1234, "0#########", "01234"),
        (1234, "00000_)", "01234"),
        (5, "0", 5),
        (5, "0_)", 5),
        (1234, "#,##0", 1234),
        (5, "00.00", 5),
        (5, '00" kg"', 5),
        (1234.5, '#,##0.00 "€"', 1234.5),
        (0.155, "0%", 0.155),
        (4.89290024005183e17, "0", 489290024005183000),
        (1e300, "General", 1e300),
        ("#N/A", "General", "#N/A"),
        (datetime(2030, 1, 2, 3, 4, 5), "d/m/yy h:mm", "2030-01-02T03:04:05"),  # noqa: DTZ001
        (time(8, 30), "h:mm", "08:30:00"),
        (timedelta(hours=30), "[h]:mm", 108_000),
    ],
)
@pytest.mark.parametrize("is_1904", [False, True])
def test_a_cell_with_its_format(value, code, expected, is_1904):
    book = book_of(["a"], [value])
    book.active["A2"].number_format = code
    book.epoch = MAC_EPOCH if is_1904 else book.epoch
    assert read(saved(book)) == [{"a": expected}]


def test_merged_cells():
    rows = [["Sales"], ["year", "region", "mon", "tue"], [2030, "North", 1, 2], [None, None, "shut"], [], ["Note"]]
    data = saved(book_of(*rows, merges=["A1:D1", "A3:A5", "B3:B5", "C4:D4", "A6:D6"]))
    assert [list(item.values()) for item in read(data)] == [
        [2030, "North", 1, 2],
        [2030, "North", "shut", "shut"],
        ["Note", None, None, None],
    ]
    wide = saved(
        book_of(["name", None, "n", None], ["Ana", None, 1, None], merges=["A1:B1", "C1:D1", "A2:B2", "C2:D2"])
    )
    assert read(wide) == [{"name": "Ana", "n": 1}]


def test_a_merged_amount_is_not_counted_twice_unasked():
    data = saved(book_of(["line", "postage"], ["a", 5], ["b"], merges=["B2:B3"]))
    with pytest.raises(Invalid, match=r"B2:B3 is merged over several cells. Set merged_cells"):
        read(data)
    assert [item["postage"] for item in read(data, merged="repeat") + read(data, merged="once")] == [5, 5, 5, None]


def test_a_formula_without_a_result():
    data = saved(book_of(["a", "b"], [1, "=A2*2"]))
    with pytest.raises(Invalid, match="formula in B2 has no saved result"):
        read(data)
    assert read(data, columns=["a"]) == [{"a": 1}]
    assert read(saved(book_of(["a", "b"], [1, '=""']), ('r="B2"', 'r="B2" t="str"'))) == [{"a": 1, "b": None}]
    assert read(saved(book_of(["a", "b"], ["x", 1], ["Total", "=B2"])), footer_rows=1) == [{"a": "x", "b": 1}]


def test_zeros_that_stand_in_for_results():
    def written(*results):
        with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
            page = book.add_worksheet()
            page.write(0, 0, "n")
            for row, result in enumerate(results, 1):
                page.write_formula(row, 0, "=Z1", None, result)
        return data.getvalue()

    with pytest.raises(Invalid, match="formula in A2 has no saved result"):
        read(written(0, 0))
    assert read(written(0, 7)) == [{"n": 0}, {"n": 7}]


def test_hidden_and_empty_sheets():
    book = book_of()
    with pytest.raises(Invalid, match="empty"):
        read(saved(book))
    hidden = book.create_sheet("lookup")
    hidden["A1"], hidden["A2"], hidden.sheet_state = "a", 1, "hidden"
    with pytest.raises(Invalid, match="only hidden ones hold data: lookup"):
        read(saved(book))
    book.active["A1"], book.active["A2"] = "b", 2
    assert (read(saved(book)), read(saved(book), "lookup")) == ([{"b": 2}], [{"a": 1}])


def test_wrong_dimensions_and_cells_without_addresses():
    changes = [("A1:B2", "A1:A1"), *((f' r="{place}"', "") for place in ("1", "2", "A1", "B1", "A2", "B2"))]
    assert read(saved(book_of(["a", "b"], [1, 2]), *changes)) == [{"a": 1, "b": 2}]


def test_files_that_are_no_workbook():
    with zipfile.ZipFile(ods := io.BytesIO(), "w") as archive:
        archive.writestr("content.xml", "<a/>")
    whole = saved(book_of(["a"], [1]))
    entity = saved(book_of(["a"], [1]), ("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet'))
    files = {".ods": ods.getvalue(), "old .xls": b"\xd0\xcf\x11\xe0", "cut short": whole[:900], "entities": entity}
    for message, data in files.items():
        with pytest.raises(Invalid, match=message):
            read(data)


@pytest.mark.parametrize(
    "rows", [[["postage", "line"], [4.5, "a"], [None, "b"]], [["n", "line"], ["4.50", "a"], [None, "b"]]]
)
def test_a_merged_amount_in_the_first_column(rows):
    with pytest.raises(Invalid, match="A2:A3 is merged"):
        read(saved(book_of(*rows, merges=["A2:A3"])))


def test_a_range_to_the_edge_of_the_sheet_does_not_widen_the_rows():
    rows = [(1, ["a", "b", "c"]), (2, [1, "x"]), (3, [2])]
    *_, (_, last) = with_merges(iter(rows), {"B2:XFD1048576"}, None)
    assert last == [2, "x", Covered("x")]
