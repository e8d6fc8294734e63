"""Rewrites a template before minijinja reads it, for what the library has no setting for.

Its operators cannot be replaced, and they take "9" for greater than 100, so each becomes a call of a function in
`template_functions`. Lines keep their numbers.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""\s*(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\d[\d_]*(?:\.\d[\d_]*)?(?:[eE][+-]?\d+)?\w*|\w+|[=!<>]=|\*\*|//|\S)""",
    re.DOTALL,
)
_START = re.compile(r"\{[{%#][-+]?")
_END = re.compile(r"\s*[-+]?[%}]\}")
_CLOSING = re.compile(r"\s*[)\]}]")
_SLICE = re.compile(r"\[[-\d\s]*:")
_END_OF_RAW = re.compile(r"\{%[-+]?\s*endraw\s*[-+]?%\}")
_BETWEEN_EXPRESSIONS = {",", ":", "=", "and", "or", "not", "if", "else", "recursive"}
_LEVELS = ({"==", "!=", "<", "<=", ">", ">=", "in", "not in"}, {"+", "-"}, {"~"}, {"*", "/", "//", "%"})
_OPERATORS = {"**", *(operator for level in _LEVELS for operator in level)}
# What comes before each of these filters, to give it the kind of value that it needs.
_PREPARED = {
    **dict.fromkeys(("upper", "lower", "title", "capitalize", "trim", "replace", "string", "e", "escape"), "_text"),
    **dict.fromkeys(("round", "abs"), "_number"),
    "safe": "_text",
    "join": "_texts",
}


@dataclass
class _Token:
    source: str  # with the white space before it
    word: str  # what it means to the grammar, or "" for brackets with their content and for an attribute's name


def rewritten(source: str) -> str:
    """`source` must be a template that minijinja can parse."""
    lines: list[list[tuple[str, bool]]] = [[]]
    for piece, is_silent in _pieces(source):
        lines[-1].append((piece, is_silent))
        if piece.endswith("\n"):
            lines.append([])
    return "".join(map(_line, lines))


def _line(pieces: list[tuple[str, bool]]) -> str:
    """A line of nothing but tags leaves no trace. Any other keeps its indent and its end, which "+" asks for."""
    if all(is_silent or piece.isspace() for piece, is_silent in pieces):
        return "".join(piece for piece, _ in pieces)
    return "".join(_keeping_space(piece) if is_silent else piece for piece, is_silent in pieces)


def _keeping_space(tag: str) -> str:
    if re.match(r"\{%\W*(macro|endmacro|endset)\b", tag):  # a definition, which prints nothing where it stands
        return tag
    inner = tag[2:-2]
    before, after = ("" if mark in ("+", "-") else "+" for mark in (inner[:1], inner[-1:]))
    return f"{tag[:2]}{before}{inner}{after}{tag[-2:]}"


def _pieces(source: str) -> Iterator[tuple[str, bool]]:
    """Lines of text, and tags. With each, whether it is a statement or comment."""
    position = 0
    while start := _START.search(source, position):
        yield from _text(source[position : start.start()])
        if start[0][1] == "#":
            position = source.index("#}", start.start() + 2) + 2
            yield source[start.start() : position], True
            continue
        tokens, position = _tokens(source, start.end(), _END)
        end = _END.match(source, position)
        assert end
        is_statement, position = start[0][1] == "%", end.end()
        yield start[0] + (_statement(tokens) if is_statement else _expressions(tokens)) + end[0], is_statement
        if is_statement and tokens[0].word == "raw" and (end := _END_OF_RAW.search(source, position)):
            yield from _text(source[position : end.start()])
            position = end.start()
    yield from _text(source[position:])


def _text(text: str) -> Iterator[tuple[str, bool]]:
    return ((line, False) for line in re.findall(r".*\n|.+", text))


def _tokens(source: str, position: int, end: re.Pattern[str]) -> tuple[list[_Token], int]:
    tokens: list[_Token] = []
    while not end.match(source, position) and (found := _TOKEN.match(source, position)):
        token, position = _Token(found[0], found[0].strip()), found.end()
        previous = tokens[-1].word if tokens else ""
        if token.word in ("(", "[", "{"):
            inner, position = _tokens(source, position, _CLOSING)
            closing = _CLOSING.match(source, position)
            assert closing
            token, position = _Token(token.source + _expressions(inner) + closing[0], ""), closing.end()
        elif previous == "|" and token.word in _PREPARED:
            token.source = f"{_PREPARED[token.word]}|{token.source}"
        elif previous in ("is", "is not"):  # the name of a test may be "in" or ">"
            token.word = "is not" if token.word == "not" else ""
        elif previous == ".":
            token.word = ""
        elif previous == "not" and token.word == "in":
            token = _Token(tokens.pop().source + token.source, "not in")
        tokens.append(token)
    return tokens, position


def _statement(tokens: list[_Token]) -> str:
    words = [token.word for token in tokens]
    if words[0] == "filter":
        return _joined(tokens)
    head = words.index("in") + 1 if words[0] == "for" else 1
    return _joined(tokens[:head]) + _expressions(tokens[head:])


def _expressions(tokens: list[_Token]) -> str:
    text, start = "", 0
    for index, token in enumerate(tokens):
        if token.word in _BETWEEN_EXPRESSIONS:
            text += _expression(tokens[start:index], 0) + token.source
            start = index + 1
    return text + _expression(tokens[start:], 0)


def _expression(tokens: list[_Token], level: int) -> str:
    """Cuts it at the operators that bind most loosely, and then each part at the next."""
    if level == len(_LEVELS):
        return _joined(tokens)
    cuts = [
        index
        for index, token in enumerate(tokens)
        if index and token.word in _LEVELS[level] and tokens[index - 1].word not in _OPERATORS  # else it is a sign
    ]
    parts = [tokens[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]
    operands = [_expression(part, level + 1) for part in parts]
    if not cuts:
        return operands[0]
    if "~" in _LEVELS[level]:
        listed = " ~".join(f" ({operand})|_text" for operand in operands)
        return listed + "\n" * _joined([tokens[cut] for cut in cuts]).count("\n")
    function = "_compare" if not level else "_combine" if any(map(_is_text, parts)) else "_calculate"
    rest = "".join(
        f",'{tokens[cut].word}'," + "\n" * tokens[cut].source.count("\n") + operand
        for cut, operand in zip(cuts, operands[1:], strict=True)
    )
    return f" {function}({operands[0]}{rest})"


def _is_text(operand: list[_Token]) -> bool:
    """Whether its author means text, as with '+49', id|string, day[:4] or (a ~ b)."""
    *rest, last = operand
    if rest and last.source.lstrip().startswith("("):  # the arguments of a filter
        *rest, last = rest
    if rest:
        return last.word in ("string", "format") or bool(_SLICE.match(last.source))
    return last.word.startswith(("'", '"')) or "~" in last.source


def _joined(tokens: list[_Token]) -> str:
    return "".join(token.source for token in tokens)
