import pytest

from automations.errors import Invalid
from automations.formats import separated
from automations.formats.tables import Layout
from automations.limits import Limits

TABLE = "Date,Text,Amount\n2030-01-01,x,1\n2030-01-02,y,2\n"


def read(text, separator=None, columns=(), header_row=None, footer_rows=None):
    return separated.read(text, separator, Layout(columns, header_row, footer_rows, Limits()))["items"]


@pytest.mark.parametrize(
    "above",
    [
        "Account:,Main,EUR\n\n",
        "Account:,Main\nFrom:,2030-01-01\nBalance:,12.50\n",
        "Statement\nAccount:,Main,EUR\nOwner:,Ana,Lee\n",
        "Statement for January\n",
        "sep=,\n",
    ],
)
def test_lines_above_the_header_are_passed_over(above):
    assert read(above + TABLE) == read(TABLE)
    assert read(TABLE)[1] == {"Date": "2030-01-02", "Text": "y", "Amount": "2"}


@pytest.mark.parametrize(
    ("above", "row"), [("Account,Main,EUR\n\n", 3), ("Account,Main,EUR\n", 2), ("Period,2030-01-01,2030-01-31\n", 2)]
)
def test_two_rows_that_could_be_the_header(above, row):
    with pytest.raises(Invalid, match=f"Row 1 and row {row} both look like the header. Set header_row"):
        read(above + TABLE)
    assert read(above + TABLE, header_row=row) == read(above + TABLE, columns=["Date", "Text", "Amount"]) == read(TABLE)


@pytest.mark.parametrize(
    "text",
    [
        "name,amount\nAna,unknown\nBo,3\nCy,4",
        "name,a,b\nAna,n/a,-\nBo,3,4\nCy,4,5",
        "name,city\n\nAna,Oslo\nBo,Bern\n\nCy,Rome",
        "Name:,City:\nAna,Oslo\nBo,Bern\nCy,Rome",
        "name,2029,2030\nAna,1,2\nBo,3,4\nCy,4,6",
        "film,year\nAlien,1979\nHeat,1995\nTotal Recall,1990",
        "id,firm,amount\n1,Shell,1\n2,BP,2\n3,Total,7",
        "name,kind,amount\nAna,total,1\nBo,part,2\n,total,3",
        "note\nhello; world\nfoo\nbar",
        "name,start,end\nAl,2030-01-01,2030-01-02\nAna,pending,open\nBo,2030-01-01,2030-01-02",
        "name,2029,2030\nAl,1,2\nAna,closed,4 or 5\nBo,3,4",
        "firm,amount\nShell,5\nTotal,3\nBP,7",
        "a,b\n1,1\n2,2\n3,3",
    ],
)
def test_ordinary_tables_are_read_whole(text):
    items = read(text)
    assert (len(items), list(items[0])) == (3, text.partition("\n")[0].split(","))


@pytest.mark.parametrize(
    "cells",
    [["a;b", "c;d"], ["Lee, Bo", "Kim, Al"], ["1,5", "2,5"], ["a|b"], ["x", "a;b", "c;d"], ["a, b, c", "d, e, f"]],
)
def test_a_single_column_is_not_cut(cells):
    text = "\n".join(["tags", *cells])
    with pytest.raises(Invalid, match="Set header_row to 1 for a single column"):
        read(text)
    assert read(text, header_row=1) == read(text, columns=["tags"]) == [{"tags": cell} for cell in cells]


@pytest.mark.parametrize(
    "footer",
    [
        ",Total,3",
        ",Total,99",
        ",,3",
        "Total EUR,,3.00",
        "Summe,,3",
        'January total,2 rows,"3,00"',
        "Grand Total:,,3\nMade on Monday",
        "Total,,3\nAverage,,1.5",
        ",Subtotal,3\n,VAT,0.6\n,Total,3.6",
    ],
)
def test_a_total_row_is_asked_about(footer):
    count = len(footer.splitlines())
    with pytest.raises(Invalid, match=f"Row 4 looks like a total. Set footer_rows to {count} "):
        read(TABLE + footer)
    assert read(TABLE + footer, footer_rows=count) == read(TABLE)
    assert len(read(TABLE + footer, footer_rows=0)) == 2 + count


@pytest.mark.parametrize("text", ["", "\ufeff", "\r\n \n", ",,\n"])
def test_an_empty_file_is_no_table(text):
    with pytest.raises(Invalid, match="empty, without even a header"):
        read(text)
    assert read(text, header_row=0) == read("a,b\n") == []


@pytest.mark.parametrize("above", ["Customers\n\n", "Customers,\n", "# made on Monday\n", "Source: the shop\n"])
def test_a_title_above_a_table_of_text(above):
    assert read(above + "name,city\nAna,Oslo") == [{"name": "Ana", "city": "Oslo"}]


@pytest.mark.parametrize("separator", ",\t")
def test_a_bare_title_above_several_columns_of_text(separator):
    text = "Customers\nname,city,land\nAna,Oslo,Norway".replace(",", separator)
    assert read(text) == [{"name": "Ana", "city": "Oslo", "land": "Norway"}]


def test_the_total_of_a_single_row():
    with pytest.raises(Invalid, match="Row 3 looks like a total"):
        read("name,amount\nAna,5\nTotal amount,5")


def test_a_markdown_fence_is_no_row():
    assert read(f"```csv\n{TABLE}```\n") == read(TABLE)


def test_the_subtotals_of_groups_are_no_footer():
    with pytest.raises(Invalid, match=r"Row 6 looks like a total. Set footer_rows to 1 "):
        read("name,amount\na,1\nSubtotal,1\nb,2\nSubtotal,2\nTotal,3")
