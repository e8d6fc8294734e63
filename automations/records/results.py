"""What a project's function returns, as JSON. A model instance in it shows only what the flow's owner could read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from collections.abc import Set as AnySet
from contextlib import suppress
from dataclasses import fields, is_dataclass
from itertools import islice
from typing import Any

from django.db.models import Manager, Model, QuerySet
from pydantic import BaseModel

from automations.chunks import chunks
from automations.errors import Denied, Invalid, TooLarge
from automations.records.cells import as_json, with_offset
from automations.records.model_source import ROWS_AT_ONCE, ModelSource, exposed
from automations.records.sources import Reach, Record
from automations.values import Json

MOST_ELEMENTS = 100_000  # of one queryset or generator

Note = Callable[[str, Iterable[Json]], None]  # `ctx.note_listed`


class Results:
    """`add` gives each instance as `{"id": …}`, and `finish` turns those into records, all of a model in one query."""

    def __init__(self, reach: Reach, note: Note) -> None:
        self._reach, self._note = reach, note
        self._places = defaultdict[ModelSource, dict[Json, list[Record]]](lambda: defaultdict(list))

    def add(self, value: object) -> Json:
        try:
            return self._convert(value)
        except RecursionError:
            raise Invalid("The result holds itself, or nests too deeply.") from None

    def finish(self) -> Iterator[tuple[Record, int]]:
        """Yields each record that it has read, and how often that stands in the results."""
        for source, places in self._places.items():
            self._note(source.name, places)
            with suppress(Denied):
                readable = source.rows(self._reach, "view")
                for ids in chunks(places, ROWS_AT_ONCE):
                    for id, record in source.read(readable.filter(pk__in=ids)):
                        for place in places[id]:
                            place.update(record)
                        yield record, len(places[id])

    def _convert(self, value: Any) -> Json:
        if value is None or type(value) in (str, int, bool):
            return value
        if isinstance(value, Model):
            place = {"id": as_json(value.pk)}
            if (source := exposed(value)) and value.pk is not None:
                self._places[source][place["id"]].append(place)
            return place
        if isinstance(value, BaseModel):
            return self._convert(value.model_dump())
        if is_dataclass(value) and not isinstance(value, type):
            return {each.name: self._convert(getattr(value, each.name)) for each in fields(value)}
        if isinstance(value, Mapping):
            return {_key(key): self._convert(each) for key, each in value.items()}
        if isinstance(value, Manager):
            value = value.all()
        if isinstance(value, QuerySet | Iterator):
            value = _bounded(value)
        if isinstance(value, bytes | bytearray | memoryview):
            raise Invalid("The result holds bytes, which have no form in JSON. Return text, or use save_file.")
        if isinstance(value, Sequence | AnySet | ValuesView) and not isinstance(value, str):
            return [self._convert(each) for each in value]
        return as_json(with_offset(value))


def result_of(reach: Reach, value: object, note: Note) -> Json:
    results = Results(reach, note)
    converted = results.add(value)
    list(results.finish())
    return converted


def _key(key: object) -> str:
    return str(as_json(key.pk if isinstance(key, Model) else key))


def _bounded(elements: Any) -> list[object]:
    some = list(
        elements[: MOST_ELEMENTS + 1] if isinstance(elements, QuerySet) else islice(elements, MOST_ELEMENTS + 1)
    )
    if len(some) > MOST_ELEMENTS:
        raise TooLarge(f"The result has more than {MOST_ELEMENTS:,} elements.")
    return some
