from collections.abc import Iterable, Sequence

from django.utils.html import format_html, format_html_join


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.0f} h"


def state(problems: Sequence[str], is_on: bool, on: str, off: str, note: str = "") -> str:
    """Of a flow or a webhook. One that has problems never reads as `on`."""
    kind, text = ("warning", off) if not is_on else ("failed", "Cannot work") if problems else ("succeeded", on)
    lines = format_html_join("", '<p class="automations-problem">{}</p>', zip(problems))
    return format_html('<span class="status {}">{}</span> {}{}', kind, text, note, lines)


def listed(names: Iterable[object]) -> str | None:
    return ", ".join(map(str, names)) or None
