"""Between XML and objects."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from xml.parsers.expat import ExpatError, ParserCreate

from automations.errors import Invalid
from automations.values import Json

_TEXT, _ORDER = "#text", "#order"
_VALUE_START = re.compile(r"[+-]?[A-Za-z0-9]")


@dataclass(slots=True)
class _Open:
    """An element whose end has not come yet."""

    value: dict[str, Json]
    start: int  # where its text begins among the document's pieces of text
    own: str = ""
    children: list[str] = field(default_factory=list)
    is_prose: bool = False
    has_tail: bool = False  # its own text came after its children


class _Reader:
    """xmltodict's form. Its own reader is not used, as it drops the order of text and elements."""

    def __init__(self, lists: Sequence[str]) -> None:
        self._lists, self._pieces, self.open = set(lists), list[str](), [_Open({}, 0)]

    def start(self, name: str, attributes: dict[str, str]) -> None:
        parent = self.open[-1]
        # "See <b>this</b>" is one sentence, and "10<unit>kg</unit>" a value with a note.
        if not parent.children and parent.own.strip() and parent.own.rstrip(" ")[-1] not in "\n\t":
            parent.is_prose = parent.own.endswith(" ")
        parent.is_prose |= parent.has_tail
        parent.children.append(name)
        self.open.append(_Open({f"@{key}": value for key, value in attributes.items()}, len(self._pieces)))

    def text(self, piece: str) -> None:
        element = self.open[-1]
        is_spaced = len(self._pieces) > element.start and self._pieces[-1].endswith(" ")
        self._pieces.append(piece)
        if element.is_prose:
            return
        if not element.children:
            element.own += piece
        elif element.has_tail or (_VALUE_START.match(piece) and not is_spaced and not element.own.strip()):
            element.own += piece  # "<unit>kg</unit>10", as the writer puts a value
            element.has_tail = True
        elif not piece.isspace():
            element.is_prose = True

    def end(self, name: str) -> None:
        element = self.open.pop()
        text = ("".join(self._pieces[element.start :]) if element.is_prose else element.own).strip()
        names = element.children
        if len(names) > 2 and not element.is_prose and len(set(names)) < min(len(names), len(list(groupby(names)))):
            element.value[_ORDER] = names
        if text and element.value:
            element.value[_TEXT] = text
        value, siblings = element.value or text or None, self.open[-1].value
        if name not in siblings:
            siblings[name] = [value] if name in self._lists else value
        elif isinstance(siblings[name], list):
            siblings[name].append(value)
        else:
            siblings[name] = [siblings[name], value]


def read(text: str, lists: Sequence[str]) -> Json:
    reader, parser = _Reader(lists), ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler = reader.text
    parser.EntityDeclHandler = _refuse_entity
    parser.SkippedEntityHandler = _refuse_entity  # one from an outside DTD, which would vanish from the text
    try:
        parser.Parse(text.lstrip("\ufeff \t\r\n"), True)
    except (ExpatError, ValueError) as error:
        raise Invalid(f"Cannot read it as XML: {error}.") from None
    return reader.open[0].value


def _refuse_entity(name: str, *_: object) -> None:
    raise ValueError(f'entities are refused, and it has "{name}"')


def write(root: str, value: Json) -> str:
    import xmltodict

    try:
        document = {root: {"item": value} if isinstance(value, list) else value}
        text = str(xmltodict.unparse(document, preprocessor=_in_order))
        ParserCreate().Parse(text, True)
    except (ExpatError, ValueError) as error:
        raise Invalid(f"A name or a character cannot be written as XML: {error}.") from None
    return text


def _in_order(key: str, value: Json) -> tuple[str, Json]:
    return key.partition("\0")[0], [_spread(each) for each in value] if isinstance(value, list) else _spread(value)


def _spread(value: Json) -> Json:
    """Gives each child in "#order" a key of its own, since the library writes a key's elements together."""
    if not isinstance(value, dict) or _ORDER not in value:
        return value
    rest = {name: each for name, each in value.items() if name != _ORDER}
    lists = {name: each if isinstance(each, list) else [each] for name, each in rest.items()}
    spread, taken = {}, Counter[str]()
    for name in value[_ORDER]:
        spread[f"{name}\0{taken[name]}"] = lists.get(name, [])[taken[name] : taken[name] + 1]
        taken[name] += 1
    return spread | {name: lists[name][taken[name] :] if taken[name] else each for name, each in rest.items()}
