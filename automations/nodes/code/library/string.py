from typing import Any

from automations.nodes.code.library.runtime import outside

ascii_lowercase = "abcdefghijklmnopqrstuvwxyz"
ascii_uppercase = ascii_lowercase.upper()
ascii_letters = ascii_lowercase + ascii_uppercase
digits = "0123456789"
hexdigits = digits + "abcdefABCDEF"
octdigits = digits[:8]
punctuation = "".join([chr(code) for code in range(33, 127) if not chr(code).isalnum()])
whitespace = " \t\n\r\v\f"
printable = digits + ascii_letters + punctuation + whitespace


def capwords(s: str, sep: str | None = None) -> str:
    return (sep or " ").join([word.capitalize() for word in s.split(sep)])


class Template:
    def __init__(self, template: str) -> None:
        self.template, self._names = template, outside("identifiers", template)

    def _fill(self, how: str, values: dict[str, Any]) -> Any:
        return outside(how, self.template, {name: str(values[name]) for name in self._names if name in values})

    def substitute(self, mapping: Any = (), /, **values: Any) -> Any:
        return self._fill("substitute", dict(mapping) | values)

    def safe_substitute(self, mapping: Any = (), /, **values: Any) -> Any:
        return self._fill("safe_substitute", dict(mapping) | values)
