"""`where`, as a query. A field takes a value, or an object of operators and their values."""

from collections.abc import Callable

from django.db.models import Q

from automations.errors import Invalid, suggestion
from automations.values import Json, describe

_LOOKUPS = {
    "eq": "exact",
    "neq": "exact",
    "gt": "gt",
    "gte": "gte",
    "lt": "lt",
    "lte": "lte",
    "in": "in",
    "contains": "icontains",
    "starts_with": "istartswith",
    "ends_with": "iendswith",
    "is_null": "isnull",
}


def to_query(where: dict[str, Json], convert: Callable[[str, Json], object]) -> Q:
    query = Q()
    for name, test in where.items():
        for operator, value in (test if isinstance(test, dict) and test else {"eq": test}).items():
            if operator not in _LOOKUPS:
                raise Invalid(f'{name}: there is no operator "{operator}".{suggestion(operator, _LOOKUPS)}')
            # A misspelt reference reads as null, and must not come to mean every row without a value.
            if value is None or isinstance(value, dict) or isinstance(value, list) != (operator == "in"):
                hint = ' To find rows without a value, use {"is_null": true}.' if value is None else ""
                raise Invalid(f"{name}: {operator} cannot take {describe(value)}.{hint}")
            given = [convert(name, each) for each in value] if operator == "in" else convert(name, value)
            condition = Q(**{f"{name}__{_LOOKUPS[operator]}": given})
            query &= ~condition if operator == "neq" else condition
    return query
