"""Kinds of field that only a project's own pages have."""

from datetime import UTC, datetime, time
from decimal import Decimal

import pytest
from django import forms
from django.http import QueryDict

from automations.admin.merging import SEEN, MergingForm
from automations.errors import Conflict

MOMENT, LATER = (datetime(2030, 1, day, 9, 30, 0, 123, UTC) for day in (1, 2))


def sent(make, shown, stored, typed):
    data = QueryDict(typed, mutable=True)
    data[SEEN] = MergingForm(None, {"a": make(initial=shown)}).seen()
    return MergingForm(data, {"a": make(initial=stored)})


@pytest.mark.parametrize(
    ("make", "shown", "stored", "untouched", "edited"),
    [
        (forms.DecimalField, Decimal("1.50"), Decimal("2.00"), "a=1.5", "a=3"),
        (forms.FloatField, 1, 2.5, "a=1.0", "a=3"),
        (forms.DateTimeField, MOMENT, LATER, "a=2030-01-01T09:30", "a=2030-01-03T09:30"),
        (forms.SplitDateTimeField, MOMENT, LATER, "a_0=2030-01-01&a_1=09:30:00", "a_0=2030-01-01&a_1=10:00"),
        (forms.TimeField, time(9, 30, 0, 5), time(10, 0, 0, 5), "a=09:30", "a=11:00"),
        (forms.JSONField, {"b": 1}, {"b": 2}, 'a={"b":1}', "a=[1]"),
        (forms.NullBooleanField, None, True, "a=unknown", "a=false"),
        (forms.CharField, "a\0\nb ", " c ", "a=a\ufffdb", "a=d"),
    ],
)
def test_what_a_browser_changes_by_itself_is_no_change(settings, make, shown, stored, untouched, edited):
    settings.USE_TZ, settings.TIME_ZONE = True, "UTC"
    form = sent(make, shown, stored, untouched)
    form.merge({})
    assert (form.is_valid(), form.cleaned_data) == (True, {"a": stored})
    form = sent(make, shown, stored, edited)
    with pytest.raises(Conflict):
        form.merge({})
    assert form["a"].theirs
