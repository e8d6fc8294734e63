"""From a flow's JSON to a model's columns, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.exceptions import FieldError, ValidationError
from django.db import DataError, models
from django.utils import timezone
from pydantic_core import from_json, to_json

from automations import values
from automations.errors import Invalid
from automations.references.compare import as_time
from automations.values import Json


def as_json(value: object) -> Json:
    """Whatever a column holds gets some form, since a save must not fail for a flow's sake."""
    return from_json(to_json(value, inf_nan_mode="strings", fallback=str))


def for_field(field: Any, value: Json) -> object:
    """Django would store a list's repr as text, cut 1.5 to 1, and read 0.1 with a float's noise."""
    if isinstance(field, models.JSONField) or value is None:
        return value
    fractional = isinstance(value, float) and not value.is_integer() and isinstance(field, models.IntegerField)
    if fractional or (isinstance(value, dict | list) and field.get_internal_type() != "ArrayField"):
        raise Invalid(f"{field.name} cannot hold {values.describe(value)}.")
    if isinstance(field, models.DateTimeField):
        return own_time(value)
    if isinstance(field, models.CharField | models.TextField):
        return values.to_text(value)
    return Decimal(repr(value)) if isinstance(value, float) and isinstance(field, models.DecimalField) else value


def with_offset(cell: object) -> object:
    """A flow would take a time without an offset for UTC."""
    return timezone.make_aware(cell) if isinstance(cell, datetime) and not cell.tzinfo else cell


def own_time(value: Any) -> Any:
    """With USE_TZ off, a project's times are local and have no offset."""
    if settings.USE_TZ:
        return value
    time = as_time(value) if isinstance(value, str) else value
    return timezone.make_naive(time) if isinstance(time, datetime) else value


@contextmanager
def as_invalid() -> Iterator[None]:
    """A value that does not fit its field would not fit on a retry either."""
    try:
        yield
    except ValidationError as error:
        raise Invalid(" ".join(error.messages)) from None
    except (ValueError, TypeError, OverflowError, DataError, FieldError) as error:
        raise Invalid(str(error)) from None
