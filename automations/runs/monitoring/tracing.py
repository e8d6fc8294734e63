"""OpenTelemetry spans: a trigger's, below it one for each time that its run is worked on, and below those the steps.

They hold names and ids, and nothing of a run's data or errors.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from automations.conf import config

_NOTHING = nullcontext()


def span(name: str, parent: str | None = None, **attributes: object) -> AbstractContextManager[object]:
    """`parent` is a traceparent. Without one, it is the current span."""
    return _span(name, parent, attributes) if config().tracing else _NOTHING


def traceparent(headers: Mapping[str, str] | None = None) -> str | None:
    """The current span's, or else that in a request's headers."""
    if not config().tracing:
        return None
    _propagator().inject(carrier := dict[str, str]())
    return carrier.get("traceparent") or (headers or {}).get("traceparent")


@contextmanager
def _span(name: str, parent: str | None, attributes: dict[str, object]) -> Iterator[None]:
    from opentelemetry import trace

    with trace.get_tracer("automations").start_as_current_span(
        name,
        _propagator().extract({"traceparent": parent}) if parent else None,
        attributes={f"automations.{key}": str(value) for key, value in attributes.items()},
        record_exception=False,
        set_status_on_exception=False,
    ) as made:
        try:
            yield
        except Exception as error:
            made.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


def _propagator() -> Any:
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator()
