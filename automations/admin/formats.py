from collections.abc import Iterable, Sequence

from django.template.defaultfilters import floatformat
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _


def duration(seconds: float) -> str:
    if seconds < 1:
        return _("%(number)s ms") % {"number": whole(max(seconds, 0) * 1000)}
    if seconds < 120:
        return _("%(number)s s") % {"number": floatformat(seconds, 1)}
    if seconds < 7200:
        return _("%(number)s min") % {"number": whole(seconds / 60)}
    return _("%(number)s h") % {"number": whole(seconds / 3600)}


def whole(number: float) -> str:
    """Rounded, and with the language's own thousands separator."""
    return floatformat(number, "0g")


def state(problems: Sequence[str], is_on: bool, on: str, off: str, note: str = "") -> str:
    """Of a flow or a webhook. One that has problems never reads as `on`."""
    kind, text = ("warning", off) if not is_on else ("failed", _("Cannot work")) if problems else ("succeeded", on)
    lines = format_html_join("", '<p class="automations-problem">{}</p>', zip(problems))
    return format_html('<span class="status {}">{}</span> {}{}', kind, text, note, lines)


def listed(names: Iterable[object]) -> str | None:
    return ", ".join(map(str, names)) or None
