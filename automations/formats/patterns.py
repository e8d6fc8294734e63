"""Python's regular expressions for scripts.

The sandbox has a fast engine of its own, which reads some patterns differently. `describe` spells a pattern so that
both engines agree, where that is possible. `run` is CPython's engine, for the rest.
"""

import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from itertools import groupby
from typing import Any

_parser = import_module("re._parser")  # private, so a node that `_Spelling` does not know goes to `run`

_ESCAPE = re.compile(r"(\\(?:g<[^>]*>|0[0-7]{0,2}|[0-7]{3}|[0-9]{1,2}|.?))", re.DOTALL)
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL}
_PLACES = {"AT_BEGINNING": "^", "AT_BEGINNING_STRING": r"\A", "AT_END": "$", "AT_END_STRING": r"\Z"}
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "WORD": r"\w", "NOT_WORD": r"\W", "SPACE": r"\s", "NOT_SPACE": r"\S"}
_LAST_SPACE = 0x3000
_LAST_PLANE_OF_WORDS = 0x3FFFF
_DOTTED_AND_DOTLESS_I = "\u0130\u0131"  # only Python takes them for cases of i
_IOTA_BELOW = "\u0345"  # a case of a letter, and yet no part of a word
_MOST_SPELT_OUT = 16  # classes of words in one pattern


class _Differs(Exception):
    """The two engines may not agree on this pattern."""


def _parse(pattern: str | bytes, flags: int) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(pattern, flags & ~re.DEBUG.value)


def describe(pattern: str | bytes, flags: int) -> dict[str, Any]:
    """Only parses, which takes time in proportion to the pattern."""
    tree = _parse(pattern, flags)
    least, most = tree.getwidth()
    spellings, last = {}, _Spelling(False, False, {})
    for kind in ((True, False), (True, True), (False, False), (False, True)):
        try:
            if isinstance(pattern, str):
                spellings[kind] = (spelling := _Spelling(*kind, tree.state.groupdict)).scoped(
                    tree, 0, int(tree.state.flags)
                )
                last = spelling
        except _Differs:
            continue
    return {
        "flags": int(tree.state.flags),
        "groups": tree.state.groups - 1,
        "names": tree.state.groupdict,
        "spellings": spellings,  # by whether the text is ASCII, and whether it ends in a newline
        "closing": last.closing,
        "odd": ("words" in last.needs, "cases" in last.needs),
        # The engines differ in where they look for an empty match beside a longer one.
        "scans": least > 0 or most == 0,
        "deletes": "order" not in last.needs,
    }


def exactly(pattern: str, flags: int) -> str | None:
    """A spelling with the characters of words written out. It is slow to compile, so only odd text gets it."""
    tree = _parse(pattern, flags)
    try:
        return _Spelling(False, True, tree.state.groupdict, spells_words=True).scoped(tree, 0, int(tree.state.flags))
    except _Differs:
        return None


def odd_characters(words: bool, cases: bool) -> str:
    """A pattern for the characters on which the engines disagree, as parts of words or as cases of a letter."""
    return f"[{_odd_in_words() if words else ''}{_DOTTED_AND_DOTLESS_I + _IOTA_BELOW if cases else ''}]"


@cache
def _odd_in_words() -> str:
    def is_odd(code: int) -> bool:
        is_joiner_or_circled = code in (0x200C, 0x200D) or 0x24B6 <= code <= 0x24E9 or 0x1F130 <= code <= 0x1F189
        return is_joiner_or_circled or unicodedata.category(chr(code)) in ("Mn", "Mc", "Me", "No", "Pc")

    return _ranges(is_odd, range(128, 0x20000)) + "\U000e0100-\U000e01ef"


def template(text: str, pattern: str, flags: int) -> tuple[list[str | int], str | None]:
    """A replacement as literal texts and the numbers of groups, and spelt for the sandbox if it has no backslash."""
    state = _parse(pattern, flags).state
    groups, names = state.groups - 1, state.groupdict
    pieces: list[str | int] = []
    for index, piece in enumerate(_ESCAPE.split(text)):
        if index % 2 == 0:
            pieces.append(piece)
        elif not (group := re.fullmatch(r"\\g<(.+)>|\\([1-9][0-9]?)", piece)):
            pieces.append(re.sub("", piece, ""))
        elif (name := group[1] or group[2]) in names:
            pieces.append(names[name])
        elif not name.isdecimal():
            raise IndexError(f"unknown group name {name!r}")
        elif int(name) > groups:
            raise re.error(f"invalid group reference {name}")
        else:
            pieces.append(int(name))
    if any(isinstance(each, str) and "\\" in each for each in pieces):
        return pieces, None
    return pieces, "".join(each if isinstance(each, str) else f"\\g<{each}>" for each in pieces)


def run(pattern: Any, flags: int, method: str, *arguments: Any) -> Any:
    compiled = re.compile(pattern, flags)
    if method in ("findall", "split", "subn"):
        return getattr(compiled, method)(*arguments)
    if method == "finditer":
        return list(map(_plain, compiled.finditer(*arguments)))
    found = {"search": compiled.search, "match": compiled.match, "fullmatch": compiled.fullmatch}[method](*arguments)
    return found and _plain(found)


def _plain(match: re.Match[Any]) -> tuple[object, ...]:
    return (match[0], *match.groups()), match.regs, match.lastindex


class _Spelling:
    """Writes a parsed pattern out again for one kind of text, in the syntax on which both engines agree."""

    def __init__(
        self, is_ascii: bool, ends_in_newline: bool, groups: dict[str, int], spells_words: bool = False
    ) -> None:
        self._spells_words, self._spelt_out = spells_words, 0
        self._labels = {index: f"?P<{name}>" for name, index in groups.items()}
        self._is_ascii, self._ends_in_newline = is_ascii, ends_in_newline
        self.closing: list[int] = []  # the groups, in the order of their closing brackets
        self.needs: set[str] = set()

    def scoped(self, tree: Any, outer: int, flags: int) -> str:
        if flags & re.ASCII and not self._is_ascii:
            raise _Differs
        if flags & re.IGNORECASE:
            self.needs.add("cases")
        on = "".join(letter for letter, flag in _FLAGS.items() if flags & ~outer & flag)
        off = "".join(letter for letter, flag in _FLAGS.items() if outer & ~flags & flag)
        return f"(?{on}{'-' * bool(off)}{off}:{self._all(tree, flags)})"

    def _all(self, tree: Any, flags: int) -> str:
        return "".join(self._one(str(kind), value, flags) for kind, value in tree)

    def _one(self, kind: str, value: Any, flags: int) -> str:
        match kind, value:
            case "ANY", _:
                return "."
            case "LITERAL", code:
                return self._literal(code, flags)
            case "NOT_LITERAL", code:
                return f"[^{self._literal(code, flags)}]"
            case "IN", members:
                return f"[{self._all(members, flags)}]"
            case "NEGATE", _:
                return "^"
            case "RANGE", (low, high):
                return f"{self._literal(low, flags)}-{self._literal(high, flags)}"
            case "CATEGORY", name:
                return self._category(_CATEGORIES[str(name).removeprefix("CATEGORY_")], flags)
            case "AT", place:
                return self._place(str(place), flags)
            case "BRANCH", (_, branches):
                if any(branch.getwidth()[0] == 0 for branch in branches):
                    self.needs.add("order")
                return f"(?:{'|'.join(self._all(branch, flags) for branch in branches)})"
            case "SUBPATTERN", (group, on, off, body):
                inner = self.scoped(body, flags, (flags | on) & ~off)
                self.closing += [group] if group else []
                return f"({self._labels.get(group, '')}{inner})" if group else inner
            case "MAX_REPEAT" | "MIN_REPEAT", (least, most, body) if most and (most == 1 or body.getwidth()[0]):
                if is_lazy := kind == "MIN_REPEAT":
                    self.needs.add("order")
                times = f"{least},{'' if most == _parser.MAXREPEAT else most}"
                return f"(?:{self._all(body, flags)}){{{times}}}{'?' * is_lazy}"
            case "ASSERT" | "ASSERT_NOT", (direction, body):
                groups, inner = len(self.closing), self._all(body, flags)
                if len(self.closing) == groups and (direction > 0 or len(set(body.getwidth())) == 1):
                    return f"(?{'<' * (direction < 0)}{'=' if kind == 'ASSERT' else '!'}{inner})"
            case "GROUPREF", group if not flags & re.IGNORECASE:
                return f"(?:\\{group})"
        raise _Differs

    def _literal(self, code: int, flags: int) -> str:
        if flags & re.IGNORECASE and code > 127 and (flags & re.ASCII or chr(code) in _DOTTED_AND_DOTLESS_I):
            raise _Differs
        return _character(code)

    def _category(self, escape: str, flags: int) -> str:
        if self._is_ascii or escape in r"\s\S":
            return _members(escape, flags & re.ASCII, self._is_ascii)
        if escape not in r"\w\W":
            return escape
        self.needs.add("words")
        if not self._spells_words:
            return escape
        self._spelt_out += 1
        if self._spelt_out > _MOST_SPELT_OUT or (escape == r"\W" and flags & re.IGNORECASE):
            raise _Differs
        return _words()[escape == r"\W"]

    def _place(self, place: str, flags: int) -> str:
        if place == "AT_END" and self._ends_in_newline and not flags & re.MULTILINE:
            return r"(?=\n?\Z)"
        if place in _PLACES:
            return _PLACES[place]
        self.needs.add("words")
        if not self._spells_words:
            return r"\b" if place == "AT_BOUNDARY" else r"\B"
        word = "[" + self._category(r"\w", flags) + "]"
        after_word, otherwise = "!=" if place == "AT_BOUNDARY" else "=!"
        return f"(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{otherwise}{word}))"


@cache
def _words() -> tuple[str, str]:
    """The members of `\\w` and of `\\W`."""
    characters = "".join(map(chr, range(_LAST_PLANE_OF_WORDS + 1)))
    runs = [found.span() for found in re.finditer(r"\w+", characters)]
    gaps = zip([0, *(end for _, end in runs)], [*(start for start, _ in runs), sys.maxunicode + 1], strict=True)
    words, others = ("".join(f"{_character(a)}-{_character(b - 1)}" for a, b in spans) for spans in (runs, gaps))
    return words, others


@cache
def _members(escape: str, flags: int, is_ascii: bool) -> str:
    """A class such as `\\w`, written out. For ASCII text it also compiles many times faster."""
    matches = re.compile(escape, flags).match
    ranges = _ranges(lambda code: bool(matches(chr(code))), range(128 if is_ascii else _LAST_SPACE + 1))
    return ranges + f"{chr(_LAST_SPACE + 1)}-{chr(sys.maxunicode)}" * (escape == r"\S" and not is_ascii)


def _ranges(is_member: Callable[[int], bool], codes: Iterable[int]) -> str:
    runs = (list(run) for is_in, run in groupby(codes, is_member) if is_in)
    return "".join(f"{_character(run[0])}-{_character(run[-1])}" for run in runs)


def _character(code: int) -> str:
    if 0xD800 <= code <= 0xDFFF:
        raise _Differs
    return chr(code) if code > 127 or chr(code).isalnum() else f"\\x{code:02x}"
