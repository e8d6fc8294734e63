from collections.abc import Callable

from automations.nodes.code.library.runtime import remote

dedent = remote("dedent")
fill = remote("fill")
shorten = remote("shorten")
wrap = remote("wrap")


def indent(text: str, prefix: str, predicate: Callable[[str], object] = lambda line: line.strip()) -> str:
    return "".join([prefix + line if predicate(line) else line for line in text.splitlines(True)])
