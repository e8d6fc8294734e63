"""Records behind a database router: on a replica's primary, or in another database than the runs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections, router, transaction

from automations import values
from automations.conf import config
from automations.engine.context import Context
from automations.errors import Invalid
from automations.graph.registry import NodeType

Result = TypeVar("Result")

_on_primary = ContextVar("on_primary", default=False)


class _PrimaryRouter:
    """Has no opinion outside `on_primary`."""

    def db_for_read(self, model: Any, **hints: Any) -> str | None:
        return router.db_for_write(model, **hints) if _on_primary.get() else None


@contextmanager
def on_primary() -> Iterator[None]:
    """Send the block's reads to where the writes go, as a replica may lag behind the step before.

    This takes a router, because `using()` would not reach `full_clean`, a computed field or a model's method.
    """
    routers = router.routers
    if routers and not any(isinstance(each, _PrimaryRouter) for each in routers):
        router.routers = [_PrimaryRouter(), *routers]
    token = _on_primary.set(True)
    try:
        yield
    finally:
        _on_primary.reset(token)


def other_databases(models: Iterable[Any]) -> list[str]:
    return sorted({router.db_for_write(model) for model in models} - {DEFAULT_DB_ALIAS})


def for_writing(node_type: NodeType, models: Iterable[Any], *, once: bool) -> NodeType:
    """A write to another database cannot commit together with its step, so the engine has to treat it as a call."""
    return replace(node_type, effect="external", once=once) if other_databases(models) else node_type


def write(ctx: Context, models: Iterable[Any], change: Callable[[], Result]) -> Result:
    """Make the change of a node that `for_writing` describes, so that a failure takes all of it back."""
    others = other_databases(models)
    if ctx.effect == "database" and not others:
        return change()
    committed: list[bool] = []
    try:
        with ExitStack() as stack:
            # The default database too, for what the model's own code writes there. It commits last.
            for alias in (DEFAULT_DB_ALIAS, *others):
                stack.enter_context(_bounded_transaction(alias))
                transaction.on_commit(lambda: committed.append(True), alias)
            result = change()
            values.admit(result, ctx.scope.limits, "max_output_bytes", "the step's output")
            ctx.changes = True  # only a commit can have an unknown outcome
    except IntegrityError as error:
        if ctx.changes and not committed:  # a deferred constraint
            raise Invalid(f"The database refused the change: {error}") from None
        raise
    return result


@contextmanager
def _bounded_transaction(alias: str) -> Iterator[None]:
    """As for a `database` node, a frozen worker must not keep its locks for as long as a lease."""
    with transaction.atomic(alias):
        if connections[alias].vendor == "postgresql":
            with connections[alias].cursor() as cursor:
                cursor.execute(
                    "SELECT set_config(name, %s, true)"
                    " FROM unnest(ARRAY['idle_in_transaction_session_timeout', 'statement_timeout']) AS name",
                    [str(int(config().lease_seconds * 2000 / 3))],
                )
        yield
