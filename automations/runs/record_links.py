"""Which runs hold the data of which records."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from automations import values
from automations.access.credentials import digest
from automations.errors import Invalid
from automations.models import Notification, RecordLink, Run, Signal
from automations.records.sources import find_source
from automations.values import Json

UNKNOWN_IDS = "*"
_PLAIN = re.compile(r"[^\x00-\x1f]{1,200}")


class Link(NamedTuple):
    """A new row of RecordLink. Model instances would cost more than inserting them."""

    run: UUID
    root: UUID
    model: str
    record: str
    listed: str = ""
    given: bool = False


class Given(NamedTuple):
    """A record in the input of a called run."""

    model: str
    id: Json  # None if the model's key is not exposed
    is_own: bool  # not just included in another


def stored(id: object) -> str:
    """As text, so that order 7 and order "7" are one. Text that does not fit the column is replaced by its digest."""
    text = str(id) if isinstance(id, int | str) else values.to_text(values.copy(id))
    return text if _PLAIN.fullmatch(text) else digest(text)


def to_one(run: UUID, root: UUID, model: str, id: object) -> Link:
    return Link(run, root, stored(model.lower()), stored(id))


def to_list(run: UUID, root: UUID, model: str, ids: Iterable[object]) -> Link:
    return Link(run, root, stored(model.lower()), "", "\n".join(["", *map(stored, ids), ""]))


def to_given(run: UUID, root: UUID, records: Collection[Given]) -> list[Link]:
    """A link with neither a record nor a list says that the run has records of its model, but not which."""
    links, included = [], defaultdict[str, list[Json]](list)
    for model, id, is_own in dict.fromkeys(records):
        if id is None:
            links.append(Link(run, root, stored(model.lower()), ""))
        elif is_own:
            links.append(to_one(run, root, model, id))
        else:
            included[model].append(id)
    links += [to_list(run, root, model, ids) for model, ids in included.items()]
    return [link._replace(given=True) for link in links]


def in_payload(payload: Json) -> list[tuple[str, Json]]:
    """The record of a payload in a record trigger's shape, however the run was started."""
    match payload:
        case {"model": str(model), "id": int() | str() | list() as id, "record": dict()}:
            return [(model, id)]
    return []


@dataclass(frozen=True)
class Record:
    """One record, which need not exist any longer."""

    model: str
    key: object
    names: tuple[str, ...]  # with those of parent and child models, in which the same id is the same row

    @property
    def id(self) -> str:
        return stored(self.key)

    def links(self) -> QuerySet[RecordLink]:
        return RecordLink.objects.filter(model__in=self.names, record=self.id)

    def lists(self) -> QuerySet[RecordLink]:
        holding = Q(listed__contains=f"\n{self.id}\n") | Q(listed=UNKNOWN_IDS)
        return RecordLink.objects.filter(holding, model__in=self.names, record="")

    def runs(self) -> Q:
        """Those that a person would call the record's, which one that only listed it is not."""
        return Q(pk__in=self.links().values("run"))


def identify(what: Model | type[Model] | str, id: object = None) -> Record:
    """From an instance, or from a model or its name and an id."""
    if isinstance(what, Model):
        what, id = what.__class__, what.pk if id is None else id
    if id is None or id == "":
        raise Invalid("The record has no id. Django clears it on delete(), so give the model and the id.")
    if isinstance(what, str):
        with suppress(LookupError, ValueError):
            what = apps.get_model(what.lower())
    if isinstance(what, str):
        name = stored(what.lower())
        if not RecordLink.objects.filter(model=name).exists():
            find_source(name)  # a misspelt name must not pass for a record without runs
        return Record(name, id, (name,))
    try:
        id = what._meta.pk.to_python(id)
    except (ValidationError, ValueError, TypeError):
        raise Invalid(f"{values.describe(str(id))} is no id of {what._meta.label_lower}.") from None
    return Record(names_of(what)[0], id, names_of(what))


def parse(text: str) -> Record:
    model, _, id = text.partition(":")
    if not id:
        raise Invalid('Write a record as MODEL:ID, such as "shop.order:7".')
    return identify(model, id)


def names_of(model: Any) -> tuple[str, ...]:
    """The model's name, and then those of the models that share its rows through inheritance."""
    return _family(model._meta.concrete_model)


@lru_cache(maxsize=1_024)
def _family(own: Any) -> tuple[str, ...]:
    top = _topmost(own)
    family = [each for each in apps.get_models() if issubclass(each, top) and not each._meta.proxy]
    return tuple(dict.fromkeys(each._meta.label_lower for each in (own, *family) if _topmost(each) is top))


def _topmost(model: Any) -> Any:
    key = model._meta.pk
    return _topmost(key.related_model) if key.remote_field and key.remote_field.parent_link else key.model


def of_run(run_id: UUID) -> QuerySet[RecordLink]:
    return RecordLink.objects.filter(run=run_id).exclude(record="")


def unneeded() -> QuerySet[RecordLink]:
    """Those whose run is gone, with every run, notification and signal of its chain."""
    return RecordLink.objects.filter(
        ~Exists(Run.objects.filter(pk=OuterRef("run"))),
        ~Exists(Run.objects.filter(root=OuterRef("root"), root__isnull=False)),
        ~Exists(Notification.objects.filter(root=OuterRef("root"), root__isnull=False)),
        ~Exists(Signal.objects.filter(root=OuterRef("root"), root__isnull=False)),
    )
