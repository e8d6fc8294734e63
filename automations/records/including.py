"""Adds computed fields and related records to the records that a node has read, with no query for each row."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from django.core.exceptions import ObjectDoesNotExist
from django.db import InterfaceError, OperationalError, connections

from automations import values
from automations.chunks import chunks
from automations.conf import config
from automations.errors import Error, Invalid, PermanentError, TemporaryError, TooLarge, explained, suggestion
from automations.records.cells import as_json
from automations.records.model_source import ROWS_AT_ONCE, ModelSource, exposed
from automations.records.results import Note, Results
from automations.records.sources import Reach, Record, RecordSource, find_source
from automations.references.templates import has_reference
from automations.values import Json

# By the name of a relation: the related source, and what to include of that.
Included: TypeAlias = dict[str, tuple[ModelSource, "Included"]]

DEEPEST = 5
MOST_PATHS = 50
MANY_QUERIES = 10


def parse_include(source: RecordSource, paths: Sequence[str]) -> Included:
    """From paths such as "lines.product"."""
    top: Included = {}
    for path in paths:
        if path.count(".") >= DEEPEST:
            raise Invalid(f"{values.describe(path)} goes through more than {DEEPEST} relations.")
        parent, included = source, top
        for name in path.split("."):
            parent, included = included.setdefault(name, (_related(parent, name), {}))
    return top


def _related(source: RecordSource, name: str) -> ModelSource:
    relations = source.relations if isinstance(source, ModelSource) else {}
    if name not in relations:
        raise Invalid(f"{source.name} has no exposed relation {values.describe(name)}.{suggestion(name, relations)}")
    if not (target := exposed(relations[name].model)):
        raise Invalid(f'"{name}" cannot be included, as {relations[name].label} is not exposed.')
    return target


def as_written(source: RecordSource, setting: Json) -> tuple[Included, bool]:
    """What is sure of an `include` setting before a run, and whether that is all of it."""
    paths = setting if isinstance(setting, list) else [None]
    fixed = [path for path in paths[:MOST_PATHS] if isinstance(path, str) and not has_reference(path)]
    return parse_include(source, fixed), len(fixed) == len(paths)


def models_included(model: str, setting: Json) -> list[str]:
    def names(included: Included) -> Iterator[str]:
        for source, below in included.values():
            yield from (source.name, *names(below))

    with suppress(Error):  # validation reports it
        return list(dict.fromkeys(names(as_written(find_source(model), setting)[0])))
    return []


def includable(source: RecordSource, depth: int = 2) -> list[str]:
    """For the editor: the short paths, without those that lead straight back."""
    paths = []
    for name, relation in source.relations.items() if isinstance(source, ModelSource) else ():
        if target := exposed(relation.model):
            further = includable(target, depth - 1) if depth > 1 else []
            paths += [name, *(f"{name}.{each}" for each in further if target.relations[each].label != source.name)]
    return paths


def complete(
    source: RecordSource, reach: Reach, found: Sequence[tuple[Json, Record]], include: Sequence[str], note: Note
) -> list[str]:
    """Changes the records in place, and tells `note` of the related ones. Returns lines for the step's log."""
    included = parse_include(source, include)
    if isinstance(source, ModelSource) and (included or source.computed):
        reader = _Reader(reach, note)
        reader.complete(source, [_Row(id, record, 1) for id, record in found], included)
        return reader.finish()
    return []


@dataclass(slots=True)
class _Row:
    id: Json
    record: Record
    times: int  # how often it stands in the output: a customer does once for each of their orders


class _Reader:
    def __init__(self, reach: Reach, note: Note) -> None:
        self._reach, self._note = reach, note
        self._results = Results(reach, note)
        self._room = config().max_output_bytes
        self._queries = Counter[tuple[str, str]]()  # by model and computed field

    def complete(self, source: ModelSource, rows: list[_Row], included: Included) -> None:
        if source.computed:
            self._compute(source, rows)
        for name, (target, below) in included.items():
            self.complete(target, self._attach(source, rows, name, target), below)

    def finish(self) -> list[str]:
        for record, times in self._results.finish():
            self._count(record, times)
        return [
            f'Computing "{name}" of {model} took {count:,} queries. List what it reads in prefetch, in expose().'
            for (model, name), count in self._queries.items()
            if count >= MANY_QUERIES
        ]

    def _attach(self, source: ModelSource, rows: list[_Row], name: str, target: ModelSource) -> list[_Row]:
        """Returns the related rows, each once."""
        relation, parents = source.relations[name], defaultdict[Json, list[_Row]](list)
        for row in rows:
            if (key := row.record[name] if relation.is_forward_key else row.id) is not None:
                parents[key].append(row)
            row.record[name] = [] if relation.is_many else None
        order = target.model._meta.ordering if relation.is_many else ()
        readable = target.rows(self._reach, "view").order_by(*order, "pk")
        children: dict[Json, _Row] = {}
        for keys in chunks(parents, ROWS_AT_ONCE):
            seen = set()  # a join in the model's ordering, or a through model, may repeat a pair
            for key, id, record in target.read_with(readable.filter(**{f"{relation.path}__in": keys}), relation.path):
                if (key, id) in seen:
                    continue
                seen.add((key, id))
                child, times = children.setdefault(id, _Row(id, record, 0)), sum(row.times for row in parents[key])
                child.times += times
                self._count(record, times)
                for parent in parents[key]:
                    if relation.is_many:
                        parent.record[name].append(child.record)
                    else:
                        parent.record[name] = child.record
        self._note(target.name, children)
        return list(children.values())

    def _compute(self, source: ModelSource, rows: list[_Row]) -> None:
        for some in chunks(rows, ROWS_AT_ONCE):
            instances = source.model._base_manager.filter(pk__in=[row.id for row in some])
            by_id = {as_json(each.pk): each for each in instances.prefetch_related(*source.prefetch)}
            for name in source.computed:
                with connections[instances.db].execute_wrapper(partial(self._note_query, (source.name, name))):
                    for row in some:
                        instance = by_id.get(row.id)  # it may have been deleted just now
                        row.record[name] = value = None if instance is None else self._value(source, name, instance)
                        self._count(value, row.times)

    def _note_query(self, field: tuple[str, str], execute: Callable[..., Any], *arguments: Any) -> Any:
        self._queries[field] += 1
        return execute(*arguments)

    def _value(self, source: ModelSource, name: str, instance: object) -> Json:
        try:
            return self._results.add(source.computed[name](instance))
        except ObjectDoesNotExist:  # as from a one-to-one relation without a row
            return None
        except (OperationalError, InterfaceError, TemporaryError):
            raise
        except Exception as error:
            row = f"the {source.name} with the id {getattr(instance, 'pk', None)}"
            raise PermanentError(f'Computing "{name}" of {row} failed. {explained(error)}') from error

    def _count(self, value: Json, times: int) -> None:
        """Stops as soon as the output is sure to be too large, since relations can multiply rows without bound."""
        self._room -= values.size(values.encode(value)) * times
        if self._room < 0:
            over = config().exceeded("max_output_bytes", "The size of the records")
            raise TooLarge(f"{over} Read fewer at a time, or include less.")
