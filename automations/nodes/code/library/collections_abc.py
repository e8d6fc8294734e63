import typing

Mapping = MutableMapping = dict
Sequence = (list, tuple, str, bytes, range)
# These serve only in annotations.
Callable: object = typing.Callable
Iterable = typing.Iterable
Iterator = typing.Iterator
