"""Deleting a record, and learning which records go with it."""

from collections import defaultdict

from django.db import router
from django.db.models import Model
from django.db.models.deletion import Collector

from automations.models import RecordLink
from automations.records.sources import SOURCES
from automations.runs.record_links import Record, identify, names_of


def delete_with_dependents(row: Model) -> list[Record]:
    """Returns the other records that Django has deleted with it, of the models that runs or the outbox may hold."""
    collector, own = Collector(router.db_for_write(row.__class__, instance=row)), identify(row)
    collector.collect([row])
    keys = defaultdict[type[Model], list[object]](list)
    for model, instances in collector.data.items():
        keys[model] += [each.pk for each in instances]
    for rows in collector.fast_deletes:
        keys[rows.model] += rows.values_list("pk", flat=True)
    row.delete()
    # After the deletion, whose signals may start a model's first run.
    records = (identify(model, key) for model in keys if _is_known(model) for key in keys[model])
    # A row with a parent model is collected once for each of its tables.
    return list(
        {
            (min(each.names), each.id): each for each in records if (each.model not in own.names or each.id != own.id)
        }.values()
    )


def _is_known(model: type[Model]) -> bool:
    if model._meta.auto_created:
        return False
    names = names_of(model)
    return any(name in SOURCES for name in names) or RecordLink.objects.filter(model__in=names).exists()
