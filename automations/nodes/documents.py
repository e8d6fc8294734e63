"""CSV, xlsx, XML, HTML, Markdown, feeds and templates. `formats` does the work, in a process of its own."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

import automations
from automations import Context
from automations.conf import config
from automations.errors import Error, suggestion
from automations.extras import missing_extra
from automations.formats.isolation import isolated
from automations.formats.tables import Layout
from automations.graph.fields import Integer, Picker, Text, Url, Verbatim, current_item
from automations.graph.registry import RawSettings
from automations.net import http
from automations.nodes.data import Value
from automations.nodes.files import Content, Source
from automations.nodes.lists import Items
from automations.runs.files import FileRef, read_file, save_file
from automations.values import Json

Separator = Annotated[str, Field(pattern=r'^[^"\r\n]$')]


def _run(function: str, *arguments: object) -> Any:
    return isolated(config().limits, function, *arguments)


class Header(BaseModel):
    columns: list[str] = Field(default=[], description="Those that you need, in any letter case. All, if left out.")
    header_row: Integer | None = Field(
        default=None, ge=0, le=10_000, description="Found by itself, if left out. 0 for none."
    )
    footer_rows: Integer | None = Field(default=None, ge=0, description="How many to leave out, such as a total.")

    @property
    def layout(self) -> Layout:
        return Layout(self.columns, self.header_row, self.footer_rows, config().limits)


class Table(Items):
    columns: list[str]
    header_row: int


class CsvSource(Header, Source):
    separator: Separator | None = Field(default=None, description="Found by itself, if left out.")


@automations.node("csv.read", effect="pure", passes="items")
def read_csv(ctx: Context, settings: CsvSource) -> Table:
    """Read CSV as a list of objects. Every value stays text."""
    return Table(**_run("separated.read", settings.text(ctx), settings.separator, settings.layout))


class Workbook(Header):
    file: FileRef = current_item()
    sheet: str | None = Field(default=None, description="Needed if several hold data.")
    merged_cells: Literal["repeat", "once"] | None = Field(
        default=None, description="Whether each cell of a merged range has its value. Needed for a merged amount."
    )


@automations.node("xlsx.read", effect="pure", passes="items", extra="documents")
def read_xlsx(ctx: Context, settings: Workbook) -> Table:
    """Read an Excel sheet as a list of objects."""
    data = read_file(ctx, settings.file)
    return Table(**_run("workbooks.read", data, settings.sheet, settings.merged_cells, settings.layout))


class Rows(BaseModel):
    items: list[dict[str, Any]] = current_item()
    columns: list[str] = Field(default=[], description="In this order. Every key, if left out.")


class NewCsv(Rows):
    name: Text = "data.csv"
    separator: Separator = ","


@automations.node("csv.write")
def write_csv(ctx: Context, settings: NewCsv) -> FileRef:
    """Make a CSV file of a list of objects."""
    content = _run("separated.write", settings.items, settings.columns, settings.separator, config().limits)
    return save_file(ctx, content, settings.name, "text/csv")


class NewWorkbook(Rows):
    name: Text = "data.xlsx"
    sheet: Text = "Sheet1"


@automations.node("xlsx.write", extra="documents")
def write_xlsx(ctx: Context, settings: NewWorkbook) -> FileRef:
    """Make an Excel file of a list of objects."""
    content = _run("workbooks.write", settings.items, settings.columns, settings.sheet)
    return save_file(ctx, content, settings.name, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")


class XmlSource(Source):
    lists: list[str] = Field(default=[], description="Elements that are a list even when there is only one.")


@automations.node("xml.read", effect="pure", passes="value", extra="documents")
def read_xml(ctx: Context, settings: XmlSource) -> Value:
    """Read XML as an object, with attributes as "@name" and their element's text as "#text"."""
    return Value(value=_run("xml_objects.read", settings.text(ctx, is_markup=True), settings.lists))


class NewXml(BaseModel):
    root: str
    value: Any = current_item()


@automations.node("xml.write", effect="pure", passes="text", extra="documents")
def write_xml(ctx: Context, settings: NewXml) -> Content:
    """Write a value as XML, in the form that xml.read gives."""
    return Content(text=_run("xml_objects.write", settings.root, settings.value))


class Selected(BaseModel):
    selector: str = ""
    attribute: str = Field(default="", description="Its text, if left out.")
    all: bool = False


def _selected(given: Json) -> Json:
    return {"selector": given} if isinstance(given, str) else given


class Page(Source):
    fields: dict[str, Annotated[Selected, BeforeValidator(_selected)]] = Field(
        description="From a name to a CSS selector."
    )
    each: str = Field(default="", description="A selector for rows, each of which gives an item.")
    base_url: str = Field(default="", title="Base URL", description="Makes links whole.")


@automations.node("html.extract", effect="pure", passes="value", extra="documents")
def extract(ctx: Context, settings: Page) -> Value:
    """Pick text and attributes out of a page: one object, or with `each` a list of them."""
    fields = {name: how.model_dump() for name, how in settings.fields.items()}
    rows = _run("markup.extract", settings.text(ctx, is_markup=True), settings.each, fields, settings.base_url)
    return Value(value=rows if settings.each else rows[0])


@automations.node("html.to_text", effect="pure", passes="text", extra="documents")
def html_to_text(ctx: Context, settings: Source) -> Content:
    """Give a page's text, without its markup."""
    return Content(text=_run("markup.to_text", settings.text(ctx, is_markup=True)))


@automations.node("markdown.to_html", effect="pure", passes="text")
def markdown(ctx: Context, settings: Source) -> Content:
    """Turn Markdown into HTML. HTML within it stays text."""
    return Content(text=_run("markup.markdown", settings.text(ctx)))


class FeedSource(BaseModel):
    url: Url = Field(title="URL")


class Enclosure(BaseModel):
    url: str
    type: str
    size: int | None


class Entry(BaseModel):
    id: str
    title: str
    link: str
    summary: str
    author: str
    published: str | None
    categories: list[str]
    enclosures: list[Enclosure]


class Feed(BaseModel):
    title: str
    items: list[Entry]
    count: int


@automations.node("feed.read", passes="items", extra="documents")
def read_feed(ctx: Context, settings: FeedSource) -> Feed:
    """Fetch an RSS or Atom feed. Titles and summaries are plain text."""
    response = http.request("GET", settings.url.strip(), {}, None, config().http_seconds)
    response.raise_for_status()
    label = response.headers.get("content-type", "")
    return Feed(**_run("feeds.read", response.body, label, response.url.url))


class Template(BaseModel):
    template: Annotated[str, Field(max_length=100_000), Verbatim(), Picker("template")] = Field(
        description="Jinja. It reads `item`, and the names under values."
    )
    values: dict[str, Any] = {}
    html: bool = Field(default=True, title="HTML", description="Escape what is inserted.")


def _check_template(settings: RawSettings) -> None:
    if missing_extra("documents", ""):  # which validation reports by itself
        return
    source, given = settings.get("template"), settings.get("values", {})
    try:
        # In the child too, as a long chain of filters or branches crashes the parser.
        names = _run("templates.needed_names", source) if isinstance(source, str) else set()
    except Error as error:
        raise ValueError(f"template: {error}") from None
    if isinstance(given, dict) and (unknown := sorted(names - {"item", *given})):  # which would read as empty
        name = unknown[0]
        field = "" if name in ("trigger", "steps", "vars") else f" For a field of the item, write item.{name}."
        hint = suggestion(name, ["item", *given]) or field
        raise ValueError(f'A template cannot read "{name}". Give what it needs a name under values.{hint}')


@automations.node("text.template", effect="pure", passes="text", check=_check_template, extra="documents")
def template(ctx: Context, settings: Template) -> Content:
    """Make a report or a mail's body, with loops and conditions."""
    context = {"item": ctx.scope.item, **settings.values}
    return Content(text=_run("templates.render", settings.template, context, settings.html, config().limits))
