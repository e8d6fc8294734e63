from collections.abc import Collection
from typing import Any

from django.core.exceptions import ValidationError

from automations.errors import Invalid


def clean(instance: Any, only: Collection[str] | None = None) -> None:
    """Django's `full_clean`, with its complaints as one of our errors."""
    fields = instance._meta.concrete_fields
    for field in fields:
        value = getattr(instance, field.attname)
        if isinstance(value, str) and "\0" in value:
            raise Invalid(f"{field.name}: The database cannot hold a NUL character.")
    try:
        instance.full_clean(exclude=[field.name for field in fields if only is not None and field.name not in only])
    except ValidationError as error:
        problems = (f"{name}: {' '.join(messages)}" for name, messages in error.message_dict.items())
        raise Invalid(" ".join(problems).replace("__all__: ", "")) from None
