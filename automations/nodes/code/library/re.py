"""Uses the sandbox's engine where `formats.patterns` finds that it agrees with CPython's, and else calls CPython."""

import re as native
from typing import Any

from automations.nodes.code.library.runtime import Property, outside

NOFLAG = 0
I = IGNORECASE = 2  # noqa: E741
M = MULTILINE = 8
S = DOTALL = 16
U = UNICODE = 32
X = VERBOSE = 64
A = ASCII = 256
error = PatternError = native.error
escape = native.escape

_patterns: dict[tuple[Any, int], "Pattern"] = {}
_odd: dict[tuple[bool, bool], Any] = {}


def _has_odd(string: str, words: bool, cases: bool) -> bool:
    if not words and not cases:
        return False
    if (words, cases) not in _odd:
        _odd[words, cases] = native.compile(outside("odd_characters", words, cases))
    return _odd[words, cases].search(string) is not None


class _Found:
    """A match from CPython, with the methods of the sandbox's own."""

    def __init__(self, texts: Any, spans: Any, last: int | None) -> None:
        self.texts, self.spans, self.last = texts, spans, last

    def group(self, index: int) -> Any:
        return self.texts[index]

    def span(self, index: int) -> Any:
        return self.spans[index]


def _last_index(found: "Match") -> Any:
    if isinstance(found._found, _Found):
        return found._found.last
    ends = [(found.span(index)[1], place, index) for place, index in enumerate(found.re._about["closing"])]
    return max(ends)[2] if ends and max(ends)[0] >= 0 else None


def _last_group(found: "Match") -> Any:
    return {index: name for name, index in found.re.groupindex.items()}.get(_last_index(found))


class Match:
    lastindex = Property(_last_index)
    lastgroup = Property(_last_group)

    def __init__(self, pattern: "Pattern", string: Any, found: Any) -> None:
        self.re, self.string, self._found = pattern, string, found

    def __getitem__(self, key: Any) -> Any:
        return self._found.group(self.re._numbers.get(key) or self._zero(key))

    def __repr__(self) -> str:
        return f"<re.Match object; span={self.span()}, match={repr(self[0])[:50]}>"

    def _zero(self, key: Any) -> int:
        if key != 0:
            raise IndexError("no such group")
        return 0

    def group(self, key: Any = 0, *more: Any) -> Any:
        return tuple([self[each] for each in (key, *more)]) if more else self[key]

    def groups(self, default: Any = None) -> tuple[Any, ...]:
        texts = [self._found.group(index + 1) for index in range(self.re.groups)]
        return tuple([default if text is None else text for text in texts])

    def groupdict(self, default: Any = None) -> dict[str, Any]:
        return {name: default if self[name] is None else self[name] for name in self.re.groupindex}

    def span(self, key: Any = 0) -> Any:
        return self._found.span(self.re._numbers.get(key) or self._zero(key))

    def start(self, key: Any = 0) -> Any:
        return self.span(key)[0]

    def end(self, key: Any = 0) -> Any:
        return self.span(key)[1]

    def expand(self, template: str) -> str:
        return "".join([each if isinstance(each, str) else self[each] or "" for each in self.re._template(template)[0]])


class Pattern:
    def __init__(self, pattern: Any, flags: int) -> None:
        about = self._about = outside("describe", pattern, flags)
        self.pattern, self.flags, self.groups, self.groupindex = (
            pattern,
            about["flags"],
            about["groups"],
            about["names"],
        )
        self._numbers = {index: index for index in range(self.groups + 1)} | self.groupindex
        self._engines: dict[Any, Any] = {}
        self._templates: dict[str, Any] = {}

    def __repr__(self) -> str:
        names = {2: "IGNORECASE", 8: "MULTILINE", 16: "DOTALL", 64: "VERBOSE", 256: "ASCII"}
        flags = "|".join([f"re.{names[flag]}" for flag in names if flag & self.flags])
        return f"re.compile({self.pattern!r}{flags and ', '}{flags})"

    def _engine(self, string: Any, agrees: Any) -> Any:
        """The sandbox's own pattern. Like that pattern when it gives up, this raises `error` to have CPython asked."""
        if not agrees or not isinstance(string, str):
            raise error("")
        kind: Any = string.isascii(), string.endswith("\n")
        if not kind[0] and _has_odd(string, *self._about["odd"]):
            # On long text, a round trip is quicker than the spelling for odd text.
            if len(string) > 1_000 or _has_odd(string, False, self._about["odd"][1]):
                raise error("")
            kind = "odd"
        if kind not in self._engines:
            self._engines[kind] = None
            spelt = (
                outside("exactly", self.pattern, self.flags) if kind == "odd" else self._about["spellings"].get(kind)
            )
            self._engines[kind] = spelt and native.compile(spelt)
        if self._engines[kind] is None:
            raise error("")
        return self._engines[kind]

    def _run(self, method: str, *arguments: Any) -> Any:
        return outside("run", self.pattern, self.flags, method, *arguments)

    def _first(self, method: str, find: Any, string: Any, pos: int, endpos: int | None) -> Match | None:
        try:
            found = find(self._engine(string, not pos and endpos is None))
        except error:
            found = self._run(method, string, pos, 2**62 if endpos is None else endpos)
            found = found and _Found(*found)
        return Match(self, string, found) if found else None

    def search(self, string: Any, pos: int = 0, endpos: int | None = None) -> Match | None:
        return self._first("search", lambda engine: engine.search(string), string, pos, endpos)

    def match(self, string: Any, pos: int = 0, endpos: int | None = None) -> Match | None:
        return self._first("match", lambda engine: engine.match(string), string, pos, endpos)

    def fullmatch(self, string: Any, pos: int = 0, endpos: int | None = None) -> Match | None:
        return self._first("fullmatch", lambda engine: engine.fullmatch(string), string, pos, endpos)

    def findall(self, string: Any, pos: int = 0, endpos: int = 2**62) -> Any:
        try:
            return self._engine(string, self._about["scans"] and not pos and endpos == 2**62).findall(string)
        except error:
            return self._run("findall", string, pos, endpos)

    def _all(self, string: Any, pos: int = 0, endpos: int = 2**62) -> Any:
        try:
            return self._engine(string, self._about["scans"] and not pos and endpos == 2**62).finditer(string)
        except error:
            return [_Found(*each) for each in self._run("finditer", string, pos, endpos)]

    def finditer(self, string: Any, pos: int = 0, endpos: int = 2**62) -> list[Match]:
        return [Match(self, string, each) for each in self._all(string, pos, endpos)]

    def split(self, string: Any, maxsplit: int = 0) -> Any:
        try:
            return self._engine(string, self._about["scans"]).split(string, maxsplit)
        except error:
            return self._run("split", string, maxsplit)

    def _template(self, template: str) -> Any:
        if template not in self._templates:
            self._templates[template] = outside("template", template, self.pattern, self.flags)
        return self._templates[template]

    def sub(self, repl: Any, string: Any, count: int = 0) -> Any:
        if isinstance(repl, bytes) or count < 0:
            return self._run("subn", repl, string, count)[0]
        if not isinstance(repl, str):
            return _substitute(self, repl, string, count)
        spelt = self._template(repl)[1] if "\\" in repl else repl
        if spelt is None:
            return _substitute(self, lambda found: found.expand(repl), string, count)
        try:
            agrees = self._about["scans"] or (self._about["deletes"] and not repl and not count)
            return self._engine(string, agrees).sub(spelt, string, count)
        except error:
            return self._run("subn", repl, string, count)[0]

    def subn(self, repl: Any, string: Any, count: int = 0) -> tuple[Any, int]:
        found = len(self.findall(string))
        return self.sub(repl, string, count), max(0, min(found, count or found))


def _substitute(pattern: Pattern, function: Any, string: Any, count: int) -> Any:
    between, nothing = pattern.split(string, count)[:: pattern.groups + 1], string[:0]
    pieces = between[:1]
    for found in pattern._all(string)[: len(between) - 1]:
        new = function(Match(pattern, string, found))
        pieces += [nothing if new is None else new, between[len(pieces) // 2 + 1]]
    return nothing.join(pieces)


def compile(pattern: Any, flags: int = 0) -> Pattern:
    if isinstance(pattern, Pattern):
        if flags:
            raise ValueError("cannot process flags argument with a compiled pattern")
        return pattern
    if (pattern, flags) not in _patterns:
        if len(_patterns) >= 512:
            _patterns.popitem()  # the newest, so that a loop over more patterns still finds most
        _patterns[pattern, flags] = Pattern(pattern, flags)
    return _patterns[pattern, flags]


def search(pattern: Any, string: Any, flags: int = 0) -> Match | None:
    return compile(pattern, flags).search(string)


def match(pattern: Any, string: Any, flags: int = 0) -> Match | None:
    return compile(pattern, flags).match(string)


def fullmatch(pattern: Any, string: Any, flags: int = 0) -> Match | None:
    return compile(pattern, flags).fullmatch(string)


def findall(pattern: Any, string: Any, flags: int = 0) -> Any:
    return compile(pattern, flags).findall(string)


def finditer(pattern: Any, string: Any, flags: int = 0) -> list[Match]:
    return compile(pattern, flags).finditer(string)


def split(pattern: Any, string: Any, maxsplit: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern: Any, repl: Any, string: Any, count: int = 0, flags: int = 0) -> Any:
    return compile(pattern, flags).sub(repl, string, count)


def subn(pattern: Any, repl: Any, string: Any, count: int = 0, flags: int = 0) -> tuple[Any, int]:
    return compile(pattern, flags).subn(repl, string, count)
