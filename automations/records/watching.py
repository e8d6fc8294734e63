"""Noticing changes to exposed models, in the transaction that makes them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import MethodType
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import transaction
from django.db.models import ForeignKey, Q
from django.db.models.deletion import Collector
from django.db.models.signals import post_delete, pre_delete

from automations.chunks import chunks
from automations.events.types import RECORD_PREFIX
from automations.models import Flow, Listener, Run
from automations.records.model_source import ModelSource, Snapshot
from automations.records.sources import SOURCES, RecordChange, report_changes

_delete = Collector.delete


def watch(source: ModelSource) -> None:
    """Wraps the writing itself, as signals would not do.

    Outside a transaction `post_save` comes after the commit, and a crash between would lose the run. A
    transaction around the whole save would hold the row's lock through the project's own handlers.
    """
    model, stash = source.model, f"before {source.name}"
    own = {name: vars(model).get(name) for name in ("_save_parents", "_save_table")}

    def original(instance: Any, name: str) -> Any:
        # Looked up late, as a parent model may be exposed after this one.
        return MethodType(method, instance) if (method := own[name]) else getattr(super(model, instance), name)

    def watched_parents(self: Any, cls: Any, using: str, *args: Any, **options: Any) -> Any:
        # Inherited fields are written first, in a transaction that Django has opened for both tables.
        if cls is model and model._meta.parents and is_heard(source, self):
            vars(self._state)[stash] = _snapshot(source, using, [_id(source, self)])
        return original(self, "_save_parents")(cls, using, *args, **options)

    def watched_table(self: Any, raw: bool = False, cls: Any = None, *args: Any, **options: Any) -> Any:
        save_table = partial(original(self, "_save_table"), raw, cls, *args, **options)
        if raw or cls is not model:
            return save_table()
        before = vars(self._state).pop(stash, None)
        if before is None and (model._meta.parents or not is_heard(source, self)):
            return save_table()
        with comparing(source, options.get("using") or args[2], [_id(source, self)], before) as ids:
            updated = save_table()
            ids[:] = [_id(source, self)]
        return updated

    model._save_parents, model._save_table = watched_parents, watched_table
    for each in apps.get_models():
        if each._meta.concrete_model is model:
            pre_delete.connect(_collect_rows, each)
    Collector.delete = _watched_delete  # type: ignore[method-assign]
    post_delete.connect(_drop_late_runs, Flow)


def is_heard(source: ModelSource, instance: Any = None) -> bool:
    """The one query that a change costs when no flow listens, or none of this row's organization."""
    listeners = Listener.objects.filter(topic=RECORD_PREFIX + source.name)
    first, _, rest = (source.organization or "").partition("__")
    link = source.model._meta.get_field(first) if first and instance is not None else None
    if isinstance(link, ForeignKey) and isinstance(target := vars(instance).get(link.attname), int | str | UUID):
        # The stored row's too, since the save may leave this field out.
        stored = source.model._base_manager.filter(pk=_id(source, instance)).values(source.organization)
        linked = link.related_model._base_manager.filter(**{link.target_field.name: target}).values(rest or "pk")
        listeners = listeners.filter(Q(organization__in=stored) | Q(organization__in=linked))
    return listeners.exists()


def _id(source: ModelSource, instance: Any) -> object:
    # Not `pk`: on an instance of a subclass, that is set only after the parent's row is written.
    return getattr(instance, source.model._meta.pk.attname)


def _drop_late_runs(instance: Flow, **_: Any) -> None:
    """Deleting an organization deletes its rows, which starts runs of the very flows that go with it."""
    Run.objects.filter(flow=instance.pk).delete()


def _collect_rows(**_: Any) -> None:
    """Without a receiver, Django would delete rows without finding out which they are."""


def _watched_delete(self: Collector) -> tuple[int, dict[str, int]]:
    """Signals come row by row, and one `delete()` may cover thousands."""
    going: dict[ModelSource, set[Any]] = {}
    for model, rows in self.data.items():
        # A migration's stand-in for the model has the same name.
        if (source := source_of(model)) and issubclass(model, source.model):
            going.setdefault(source, set()).update(row.pk for row in rows)
    if not going:
        return _delete(self)
    with transaction.atomic(self.using, savepoint=False):
        for source in filter(is_heard, going):
            for some in chunks(sorted(going[source])):
                found = _snapshot(source, self.using, some).items()
                report_changes(source, [RecordChange("deleted", pk, row, None, home) for pk, (row, home) in found])
        return _delete(self)


@contextmanager
def comparing(source: ModelSource, using: str, ids: list[Any], before: Snapshot | None = None) -> Iterator[list[Any]]:
    """Report how the rows with these ids differ afterwards. The block adds the ids of rows that it creates."""
    with transaction.atomic(using, savepoint=False):
        before = _snapshot(source, using, ids) if before is None else before
        yield ids
        for some in chunks(ids):
            changes = []
            for pk, (record, home) in _snapshot(source, using, some).items():
                previous, old_home = before.get(pk, (None, None))
                # A row that moves in from another organization brings none of its past along.
                if previous is None or old_home != home:
                    changes.append(RecordChange("created", pk, record, None, home))
                elif previous != record:
                    changes.append(RecordChange("updated", pk, record, previous, home))
            report_changes(source, changes)


def _snapshot(source: ModelSource, using: str, ids: Sequence[Any]) -> Snapshot:
    # Locked, so that of two racing saves only one sees the status go from draft to paid.
    rows = source.model._base_manager.using(using).select_for_update(of=["self"], no_key=True).order_by("pk")
    found: Snapshot = {}
    for some in chunks(pk for pk in ids if pk is not None):
        found |= source.snapshot(rows.filter(pk__in=some))
    return found


def source_of(model: Any) -> ModelSource | None:
    source = SOURCES.get(model._meta.concrete_model._meta.label_lower)
    return source if isinstance(source, ModelSource) else None
