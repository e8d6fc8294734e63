"""Noticing changes to exposed models, in the transaction that makes them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from django.apps import apps
from django.db import connections, router, transaction
from django.db.models.signals import pre_delete

from automations.chunks import chunks
from automations.events.types import RECORD_PREFIX
from automations.models import Listener
from automations.records.model_source import ModelSource
from automations.records.sources import SOURCES, Record, RecordChange, report_changes
from automations.values import Json

# Whether anyone listens, for the length of one `delete()`, which may cover thousands of rows.
_heard_during: WeakKeyDictionary[object, dict[str, bool]] = WeakKeyDictionary()


def watch(source: ModelSource) -> None:
    source.model.save_base = _reporting(source, source.model.save_base)
    for model in apps.get_models():
        if model._meta.concrete_model is source.model:
            pre_delete.connect(_before_delete, model)


def is_heard(source: ModelSource) -> bool:
    """The one query that a change costs when no flow listens."""
    return Listener.objects.filter(topic=RECORD_PREFIX + source.name).exists()


def _reporting(source: ModelSource, save_base: Callable[..., None]) -> Callable[..., None]:
    """Not `post_save`, which outside a transaction comes after the commit: a crash between would lose the run."""

    @wraps(save_base)
    def save(self: Any, *args: Any, **options: Any) -> None:
        # A signal handler that saves the row again is part of the change that is being watched.
        if options.get("raw") or getattr(self._state, "watched", None) is source or not is_heard(source):
            return save_base(self, *args, **options)
        using = options.get("using") or router.db_for_write(type(self), instance=self)
        self._state.watched = source
        try:
            with comparing(source, using, [self.pk]) as ids:
                save_base(self, *args, **options)
                ids[:] = [self.pk]
        finally:
            del self._state.watched
        return None

    return save


def _before_delete(sender: Any, instance: Any, using: str, **_: Any) -> None:
    source = source_of(sender)
    assert source
    heard = _heard_during.setdefault(connections[using].atomic_blocks[-1], {})
    if source.name not in heard:
        heard[source.name] = is_heard(source)
    if heard[source.name]:
        rows = _snapshot(source, using, [instance.pk]).items()
        report_changes(source, [RecordChange("deleted", pk, record, None, home) for pk, (record, home) in rows])


@contextmanager
def comparing(source: ModelSource, using: str, ids: list[Any]) -> Iterator[list[Any]]:
    """Report how the rows with these ids differ afterwards. The block adds the ids of rows that it creates."""
    with transaction.atomic(using):
        before = _snapshot(source, using, ids)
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


def _snapshot(source: ModelSource, using: str, ids: Sequence[Any]) -> dict[Json, tuple[Record, object]]:
    # Locked, so that of two racing saves only one sees the status go from draft to paid.
    rows = source.model._base_manager.using(using).select_for_update(of=["self"], no_key=True).order_by("pk")
    found: dict[Json, tuple[Record, object]] = {}
    for some in chunks(pk for pk in ids if pk is not None):
        found |= source.snapshot(rows.filter(pk__in=some))
    return found


def source_of(model: Any) -> ModelSource | None:
    source = SOURCES.get(model._meta.concrete_model._meta.label_lower)
    return source if isinstance(source, ModelSource) else None
