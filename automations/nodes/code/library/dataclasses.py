import copy
import dataclasses as native
from typing import Any


def asdict(value: Any) -> dict[str, Any]:
    return {name: _plain(getattr(value, name)) for name in value.__dataclass_fields__}


def _plain(value: Any) -> Any:
    if native.is_dataclass(value):
        return asdict(value)
    if isinstance(value, dict):
        return {key: _plain(value[key]) for key in value}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else copy.deepcopy(value)
