from typing import Any

from automations.nodes.code.library.runtime import remote

pformat = remote("pformat")


def pprint(value: Any, **options: Any) -> None:
    print(pformat(value, **options))
