"""A form that keeps what others have saved since it was opened.

The page carries a digest of each value that it showed. A field that comes back the same takes the value that is stored
now. One that both the user and someone else have changed is a conflict.
"""

import json
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from automations.errors import Conflict, Invalid

SEEN = "_seen"
Digests = dict[str, str]


class Lines(forms.CharField):
    """A list of texts, one to a line. With `commas`, those part them too."""

    widget = forms.Textarea(attrs={"rows": 3})

    def __init__(self, *, commas: bool = True, **options: Any) -> None:
        super().__init__(**options)
        self.commas = commas

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        text = super().clean(value)
        lines = (text.replace(",", "\n") if self.commas else text).splitlines()
        return [line.strip() for line in lines if line.strip()]


class _MergedField(forms.BoundField):
    form: "MergingForm"

    @property
    def data(self) -> Any:
        return self.stored if self.name in self.form.untouched else super().data

    @property
    def stored(self) -> Any:
        """As the field would get it from its widget."""
        value, widget = self.field.prepare_value(self.initial), self.field.widget
        is_whole = isinstance(widget, forms.MultiWidget) and not isinstance(value, list | tuple)
        return widget.decompress(value) if is_whole else value

    @property
    def theirs(self) -> str:
        """In a conflict, the stored value for people to read."""
        if self.name not in self.form.conflicts:
            return ""
        field, value = self.field, self.stored
        if isinstance(field.widget, forms.PasswordInput) or getattr(field.widget, "is_write_only", False):
            return _("A value that is never shown. To replace it, give yours again.")
        if isinstance(field, forms.BooleanField):
            return _("Yes") if value else _("No")
        if isinstance(field.widget, forms.widgets.ChoiceWidget):
            groups = field.widget.optgroups(self.name, field.widget.format_value(value))
            value = "\n".join(str(each["label"]) for group in groups for each in group[1] if each["selected"])
        elif isinstance(field.widget, forms.MultiWidget):
            value = _comparable(field, value)
        return _("(empty)") if value in field.empty_values else str(value)


class MergingForm(forms.Form):
    """Each field's `initial` is what is stored now. Without a call of `merge`, it is a plain form."""

    bound_field_class = _MergedField

    def __init__(self, data: QueryDict | None, fields: dict[str, forms.Field]) -> None:
        super().__init__(data, label_suffix=":")
        self.fields.update(fields)
        self.untouched: set[str] = set()
        self.conflicts: set[str] = set()
        self.typed: Digests = {}

    def seen(self) -> str:
        """For the page to send back. After `merge` it shows what is stored, in the field or else beside it."""
        return json.dumps(self._stored())

    def merge(self, since_sent: Digests) -> None:
        """`since_sent` is `typed` of an earlier sending of this same page, to which the user has gone back."""
        if SEEN not in self.data:
            return
        seen = _read(self.data[SEEN]) | since_sent
        for name, stored in self._stored().items():
            field = self.fields[name]
            self.typed[name] = typed = _digest(_comparable(field, self[name].data))
            is_new_field = name not in seen
            if typed in (stored, seen.get(name)) or (is_new_field and name not in self.data):
                self.untouched.add(name)
            elif not is_new_field and stored != seen[name]:
                self.conflicts.add(name)
        problems = [
            _('Nothing has been saved, as a field in which you typed is gone. You typed "%(text)s".') % {"text": text}
            for text in typed_texts(self.data, besides=self.fields)
        ]
        if self.conflicts:
            problems.append(
                _(
                    "Nothing has been saved, as someone else has changed the same field meanwhile. The form holds"
                    " your value, with theirs below it. Edit it as needed, and save again."
                )
            )
        if problems:
            raise Conflict(" ".join(problems))

    def clean(self) -> dict[str, Any]:
        """Cleaning trims text and drops microseconds, which must not change a value that nobody touched."""
        for name in self.untouched & self.cleaned_data.keys():
            field, cleaned = self.fields[name], self.cleaned_data[name]
            if type(field.initial) is not type(cleaned):
                continue
            as_stored, as_cleaned = (_comparable(field, field.prepare_value(each)) for each in (field.initial, cleaned))
            if as_stored == as_cleaned or isinstance(field, Lines):
                self.cleaned_data[name] = field.initial
        return self.cleaned_data

    def _stored(self) -> Digests:
        """A callable `initial` is a suggestion, such as the time, and not something stored."""
        merged: list[Any] = [each for each in self if not (each.field.disabled or callable(each.field.initial))]
        return {each.name: _digest(_comparable(each.field, each.stored)) for each in merged}


def typed_texts(data: Mapping[str, Any], *, besides: Container[str]) -> list[str]:
    """What the user has changed in fields that no longer exist, and so can be neither saved nor shown in a form."""
    return [
        text
        for name, seen in _read(data[SEEN]).items()
        if name not in besides and (text := _lines(str(data.get(name, "")))) not in ("", "on")  # "on" is a tick
        if seen not in (_digest(text), _digest(text.strip()))
    ]


def _comparable(field: forms.Field, value: Any) -> str:
    """The same text for a value as it is stored, and as a browser sends it back untouched."""
    if isinstance(field, forms.MultiValueField):
        parts = value if isinstance(value, list | tuple) else field.widget.decompress(value)
        return " ".join(map(_comparable, field.fields, parts))
    if isinstance(field, forms.ChoiceField):
        chosen = value if isinstance(value, list | tuple | set) else [value]
        return "\n".join(sorted(_lines(str(each)) for each in chosen if each is not None))
    if isinstance(value, date | time):
        value = field.widget.format_value(value)
    if isinstance(value, str):
        value = _lines(value)
        if isinstance(field.widget, forms.widgets.Input):  # which cannot hold a line end
            value = value.replace("\n", "")
    with suppress(ValidationError, ArithmeticError):
        value = field.to_python(value)
        if isinstance(value, Decimal):
            value = value.as_integer_ratio() if abs(value.adjusted()) < 1000 and value.is_finite() else value
    return "" if value is None else str(value)


def _lines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd")


def _digest(text: str) -> str:
    # Keyed, as a field may stand for a value that its page does not show.
    return salted_hmac("automations.seen", text.encode(errors="replace"), algorithm="sha256").hexdigest()[:32]


def _read(text: str) -> Digests:
    with suppress(ValueError, RecursionError):
        if isinstance(seen := json.loads(text), dict):
            return seen
    raise Invalid(_("The form came back damaged, so nothing has been saved. Check it, and save again."))
