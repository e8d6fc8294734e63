from typing import Any

from automations.nodes.code.library.runtime import outside


def get_close_matches(word: str, possibilities: Any, n: int = 3, cutoff: float = 0.6) -> Any:
    return outside("get_close_matches", word, list(possibilities), n, cutoff)


class SequenceMatcher:
    def __init__(self, isjunk: None = None, a: Any = "", b: Any = "", autojunk: bool = True) -> None:
        self._given = isjunk, a, b, autojunk

    def ratio(self) -> Any:
        return outside("ratio", *self._given)
