"""Public. Offering records that are no Django model."""

from automations.models.cleaning import clean
from automations.records.filters import to_query
from automations.records.sources import (
    Query,
    Reach,
    RecordChange,
    RecordSource,
    add_record_sources,
    find_source,
    report_changes,
)

__all__ = [
    "Query",
    "Reach",
    "RecordChange",
    "RecordSource",
    "add_record_sources",
    "clean",
    "find_source",
    "report_changes",
    "to_query",
]
