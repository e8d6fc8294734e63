"""Text to syntax trees. Nothing here knows which roots or functions exist."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from keyword import iskeyword

from lark import Lark, Token, Transformer, UnexpectedInput

from automations.errors import Invalid
from automations.references.scope import Key
from automations.values import Json, copy, encode

MAX_LENGTH = 10_000
MAX_CALL_DEPTH = 64

_STRING = r'"(?:[^"\\]|\\.)*"'
_SEGMENT = rf"\.([\w-]+)|\[\s*([0-9]+|{_STRING})\s*\]"
_REFERENCE = re.compile(rf'\{{\{{((?:{_STRING}|[^"}}]+)*+)\}}\}}', re.DOTALL)
_CONSTANTS = {"true": True, "false": False, "null": None}
_GRAMMAR = rf"""
    pipeline: command ("|" command)*
    command: term+
    ?term: PATH | STRING | NUMBER | "(" pipeline ")"
    PATH: /\$?[^\W\d]\w*(?:{_SEGMENT})*/
    STRING: /{_STRING}/
    NUMBER: /-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?(?![\w.])/
    %ignore /\s+/
"""


@dataclass(frozen=True)
class Constant:
    value: Json


@dataclass(frozen=True)
class Path:
    root: str
    keys: tuple[Key, ...] = ()
    text: str = ""


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Expression", ...]
    depth: int = 1


Expression = Constant | Path | Call


def split(text: str) -> list[str | Expression]:
    """The plain parts of a text and the references between them."""
    parts: list[str | Expression] = []
    end = 0
    while (start := text.find("{{", end)) >= 0:
        match = _REFERENCE.match(text, start)
        if not match:
            raise Invalid(f'{text[start : start + 60]} is not closed. For two braces, write {{{{ "{{{{" }}}}.')
        parts += [text[end:start], _parse(match[1])]
        end = match.end()
    return [part for part in [*parts, text[end:]] if part != ""]


def segment(key: Key) -> str:
    """One step of a path, as it is written."""
    if isinstance(key, int):
        return f"[{key}]"
    return f".{key}" if re.fullmatch(r"[\w-]+", key) else f"[{encode(key)}]"


def python_segment(key: Key) -> str:
    is_name = isinstance(key, str) and key.isascii() and key.isidentifier() and not iskeyword(key)
    return f".{key}" if is_name else f"[{encode(key)}]"


def rename_steps(text: str, names: Mapping[str, str]) -> str:
    """Changes real references alone: no plain text, no quoted text, and no longer name."""

    def in_reference(match: re.Match[str]) -> str:
        source = match[1]
        try:
            paths = [(token, _term(token)) for token in _parser().lex(source) if token.type == "PATH"]
        except (UnexpectedInput, ValueError, Invalid):
            return match[0]
        for token, path in reversed(paths):
            if isinstance(path, Path) and path.root in ("steps", "$node") and path.keys and str(path.keys[0]) in names:
                first = re.search(_SEGMENT, token)
                assert first
                assert token.start_pos is not None
                new = names[str(path.keys[0])]
                start, end = (token.start_pos + each for each in first.span())
                source = source[:start] + (segment(new) if path.root == "steps" else f"[{encode(new)}]") + source[end:]
        return f"{{{{{source}}}}}"

    pieces, end = [], 0
    # As `split` goes, since searching on from every unclosed pair of braces would take quadratic time.
    while (start := text.find("{{", end)) >= 0 and (match := _REFERENCE.match(text, start)):
        pieces += [text[end:start], in_reference(match)]
        end = match.end()
    return "".join([*pieces, text[end:]])


def _parse(source: str) -> Expression:
    if len(source) > MAX_LENGTH:
        raise Invalid(f"A reference is over the limit of {MAX_LENGTH:,} characters.")
    try:
        expression: Expression = _parser().parse(source)  # type: ignore[assignment]
    except UnexpectedInput:
        hint = " There are no operators: call a function, as in {{ add a b }}."
        raise Invalid(f"Cannot read {{{{{source}}}}}.{hint * bool(set(source) & set('+-*/<>=!&?%'))}") from None
    except ValueError as error:
        raise Invalid(f"Cannot read {{{{{source}}}}}: {error}.") from None
    return expression


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="pipeline", parser="lalr", transformer=_Builder())


class _Builder(Transformer[Token, Expression]):
    def command(self, terms: list[Token | Expression]) -> list[Expression]:
        return [_term(term) if isinstance(term, Token) else term for term in terms]

    def pipeline(self, commands: list[list[Expression]]) -> Expression:
        result = _call(*commands[0])
        for command in commands[1:]:
            result = _call(*command, result)
        return result


def _term(token: Token) -> Expression:
    if token.type != "PATH":
        return Constant(copy(json.loads(token)))
    if token in _CONSTANTS:
        return Constant(_CONSTANTS[token])
    root = re.split(r"[.\[]", token, maxsplit=1)[0]
    keys = [name or copy(json.loads(index)) for name, index in re.findall(_SEGMENT, token)]
    return Path(root, tuple(keys), str(token))


def _call(head: Expression, *arguments: Expression) -> Expression:
    if not arguments:
        return head
    if not isinstance(head, Path) or head.keys:
        raise ValueError("only a function takes arguments, and it comes first")
    depth = 1 + max((each.depth for each in arguments if isinstance(each, Call)), default=0)
    if depth > MAX_CALL_DEPTH:
        raise ValueError(f"calls nest more than {MAX_CALL_DEPTH} deep")
    return Call(head.root, arguments, depth)
