from typing import Any


class StringIO:
    """Text to read, or to write at the end. It is kept as pieces, so that neither takes quadratic time."""

    def __init__(self, initial_value: str = "", newline: str | None = "\n") -> None:
        text = initial_value or ""
        if newline not in (None, "", "\n"):
            raise ValueError('StringIO takes only None, "" or "\\n" as newline')
        self._newline = newline
        self._pieces = [self._translated(text)]
        self._unread: list[str] = []  # lines, the next one last
        self._rewind()

    def _translated(self, text: str) -> str:
        return text.replace("\r\n", "\n").replace("\r", "\n") if self._newline is None else text

    def _rewind(self) -> None:
        text = self.getvalue()
        *ended, last = text.split("\n")
        lines = [line + "\n" for line in ended] + [last] * bool(last)
        if self._newline == "" and "\r" in text:
            lines = [line.decode() for line in text.encode().splitlines(True)]
        self._unread = lines[::-1]

    def __iter__(self) -> "StringIO":
        return self

    def __next__(self) -> str:
        if not self._unread:
            raise StopIteration
        return self._unread.pop()

    def __enter__(self) -> "StringIO":
        return self

    def __exit__(self, *error: Any) -> None:
        pass

    def close(self) -> None:
        pass

    def getvalue(self) -> str:
        return "".join(self._pieces)

    def write(self, text: str) -> int:
        if self._unread:
            raise ValueError("StringIO can be written only at its end")
        self._pieces.append(self._translated("" + text))
        return len(text)

    def seek(self, position: int) -> int:
        if position:
            raise ValueError("StringIO can seek only to 0")
        self._rewind()
        return 0

    def readline(self) -> str:
        return next(self, "")

    def readlines(self) -> list[str]:
        return list(self)

    def read(self) -> str:
        return "".join(list(self))
