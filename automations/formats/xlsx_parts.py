"""The parts of an xlsx file: its sheets, shared text and number formats.

openpyxl's reader is not used. It finds no sheets in Strict Open XML, and while streaming it shows neither merged
cells nor whether a formula has a result.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from defusedxml import ElementTree as Defused  # type: ignore[import-untyped]
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from automations.errors import Invalid
from automations.limits import Limits

UNPACKED_TIMES = 10
_SAVE_AGAIN = "Save it again as .xlsx."
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")  # as a workbook holds a carriage return, for one
_MERGE = re.compile(rb"""mergeCell\s+ref\s*=\s*["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
# Built-in date formats of East Asian and Thai Excel, which a file does not spell out.
_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "yyyy-mm-dd") | BUILTIN_FORMATS


@dataclass
class Sheet:
    name: str
    path: str
    is_visible: bool


class Book:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._archive = _opened(data)
        unpacked = sum(part.file_size for part in self._archive.infolist())
        limits.check("max_file_bytes", unpacked // UNPACKED_TIMES, "A tenth of the file's unpacked size")
        self._names = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
        if "content.xml" in self._names:
            raise Invalid(f"The file is OpenDocument, such as .ods. {_SAVE_AGAIN}")
        path = next((path for kind, path in self._links("").values() if kind == "officeDocument"), "")
        if not path.endswith(".xml") or path.startswith(("word/", "ppt/")):
            raise Invalid(f"The file is no xlsx workbook. {_SAVE_AGAIN}")
        links, root = self._links(path), self._root(path)
        self._paths = dict(links.values())
        self.sheets = []
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            kind, target = links[next(value for name, value in sheet.items() if name.endswith("}id"))]
            if kind == "worksheet":
                self.sheets.append(Sheet(sheet.get("name", ""), target, sheet.get("state", "visible") == "visible"))
        is_1904 = any(each.get("date1904") in _TRUE for each in root.iterfind("{*}workbookPr"))
        self.epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH
        self.awaits_calculation = any(each.get("fullCalcOnLoad") in _TRUE for each in root.iterfind("{*}calcPr"))

    @cached_property
    def texts(self) -> list[str]:
        path = self._paths.get("sharedStrings", "")
        return [text_of(each) for each in self.elements(path, "si")] if path in self._names else []

    @cached_property
    def formats(self) -> list[str]:
        """The number format of each style."""
        if (path := self._paths.get("styles", "")) not in self._names:
            return []
        root = self._root(path)
        own = {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/*")}
        known = _FORMATS | own
        return [known.get(int(style.get("numFmtId", 0)), "") for style in root.iterfind("{*}cellXfs/*")]

    def elements(self, path: str, name: str) -> Iterator[Element]:
        """Streams those with this name. Each is emptied once the next is asked for."""
        with self._open(path) as part:  # entities are declared before the root, so the fast parser can do the rest
            _, root = next(Defused.iterparse(part, ("start",)))
        tag = root.tag[: root.tag.find("}") + 1] + name
        with self._open(path) as part:
            for _, element in iterparse(part):
                if element.tag == tag:
                    yield element
                    element.clear()

    def merged_ranges(self, sheet: Sheet) -> set[str]:
        """They are listed after the rows, and a search is many times faster than parsing the sheet twice."""
        found, tail = set[bytes](), b""
        with self._open(sheet.path) as part:
            while chunk := part.read(2**20):
                found.update(_MERGE.findall(tail + chunk))
                tail = chunk[-200:]
        return {each.decode() for each in found}

    def _links(self, path: str) -> dict[str, tuple[str, str]]:
        """From the id of each part that this one refers to, to its kind and path."""
        folder, name = posixpath.split(path)
        if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in self._names:
            return {}
        return {
            link.attrib["Id"]: (
                posixpath.basename(link.attrib["Type"]),
                posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/").lower(),
            )
            for link in self._root(listing)
        }

    def _root(self, path: str) -> Element:
        with self._open(path) as part:
            root: Element = Defused.parse(part).getroot()
        return root

    def _open(self, path: str) -> IO[bytes]:
        return self._archive.open(self._names[path])


def _opened(data: bytes) -> zipfile.ZipFile:
    if data.startswith(_OLD_OFFICE):
        raise Invalid("The file is an old .xls workbook, or has a password. Save it again as .xlsx, without one.")
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        if data.startswith(b"PK"):
            raise
        raise Invalid("The file is no xlsx workbook. Use csv.read for CSV, and html.extract for a page.") from None


def text_of(element: Element) -> str:
    """Of plain or styled text, without the phonetic guide that Japanese Excel adds."""
    text = ""
    for child in element:
        if child.tag.endswith("}t"):
            text += child.text or ""
        elif child.tag.endswith("}r"):
            text += child.findtext("{*}t", "")
    return unescaped(text)


def unescaped(text: str) -> str:
    return (_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text).strip()
