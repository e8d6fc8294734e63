"""Putting the triggers in place, finding those that are missing, and removing them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from django.contrib.auth import get_user_model
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction
from django.db.models import QuerySet

from automations.access.backends import User
from automations.errors import Invalid
from automations.models import Flow, Listener
from automations.records.model_source import ModelSource
from automations.records.outbox import listening, marking
from automations.records.outbox.databases import database, is_supported
from automations.records.outbox.dialect import TABLES, Dialect
from automations.records.outbox.renames import renames_in
from automations.records.outbox.watches import (
    Watch,
    Watches,
    database_of,
    model_sources,
    obstacle,
    own_watches,
    topic_of,
    wanted_watches,
)

logger = logging.getLogger(__name__)

# Waiting for a table's lock holds up every writer behind us.
LOCK_SECONDS = 2
MOST_OWNERS = 200

Plan = Sequence[tuple[Any, bool]]


class Unwatched(Invalid):
    def __init__(self, source: ModelSource, watch: Watch, checks: Sequence[QuerySet[Any]]) -> None:
        super().__init__(f"The database triggers for {source.name} on {watch.table} are missing or old. Run `migrate`.")
        self.checks = checks


def before_migrating(using: str, plan: Plan = (), **_: Any) -> None:
    marking.set_quiet(using, quiet=True)  # a data migration starts no run
    # SQLite's triggers block DROP COLUMN, and vanish when Django rebuilds a table.
    if plan and connections[using].vendor == "sqlite":
        _keep_only(database(using), [])
    _follow_renames(using, plan)  # now too, as on PostgreSQL a worker may get to the entries before `migrate` ends


def after_migrating(using: str, plan: Plan | None = None, **_: Any) -> None:
    """`flush` sends this signal too, without a plan."""
    marking.set_quiet(using, quiet=False)
    if not is_supported(using):
        return
    has_listeners = Listener._meta.db_table in connections[DEFAULT_DB_ALIAS].introspection.table_names()
    if plan is None:
        database(using).empty_tables()
    elif model_sources() and (has_listeners or using != DEFAULT_DB_ALIAS):
        _follow_renames(using, plan)
        _install_all(database(using), with_owners=has_listeners)
    else:
        remove_all(using)
    marking.mark_writes(connections[using])
    if has_listeners:
        listening.bring_in_step(using)


def _follow_renames(alias: str, plan: Plan) -> None:
    for rename in renames_in(plan) if is_supported(alias) and database(alias).count_entries() else ():
        database(alias).follow(rename)


def _install_all(db: Dialect, *, with_owners: bool) -> None:
    alias, users = db.connection.alias, _likely_users(with_owners=with_owners)
    sources = [source for source in model_sources() if database_of(source) == alias and not obstacle(source)]
    wanted = [watch for source in sources for watch in wanted_watches(source, _checks(source, users)).values()]
    _keep_only(db, wanted)
    if wanted or alias == DEFAULT_DB_ALIAS:  # which keeps the receipts of the others
        db.create_tables()
    for watch in wanted:
        try:
            with transaction.atomic(alias):  # one for each, as holding several tables could deadlock with a writer
                _install(db, watch)
        except DatabaseError as error:  # as on another role's table. Only a flow that listens has a problem
            logger.warning("Cannot install the database triggers on %s: %s", watch.table, error)


def remove_all(alias: str) -> None:
    """The triggers, and the outbox with what still waits in it."""
    db = database(alias)
    _keep_only(db, [])
    for table in TABLES if db.has_tables() else ():
        db.run(f"DROP TABLE {table}")


def installed(source: ModelSource) -> Watches:
    found = database(database_of(source)).installed()
    return {watch.table: watch for watch in found if watch.topic == topic_of(source)}


def require(source: ModelSource, checks: Sequence[QuerySet[Any]] = (), present: Watches | None = None) -> None:
    """That writes are heard, and that these querysets can judge a row as it was. It installs nothing."""
    if reason := obstacle(source):
        raise Invalid(f"Changes to {source.name} cannot be heard: {reason}.")
    for watch in _lacking(source, checks, installed(source) if present is None else present):
        require_migrated(source)
        raise Unwatched(source, watch, checks)


def require_migrated(source: ModelSource) -> None:
    for watch in () if obstacle(source) else own_watches(source).values():
        if not set(watch.columns) <= set(database(database_of(source)).columns_of(watch.table)):
            raise Invalid(f"Changes to {source.name} cannot be heard: {watch.table} is a view, or not migrated yet.")


def missing(alias: str) -> Iterator[Unwatched]:
    """For each exposed model of this database whose triggers `migrate` has yet to install."""
    for source in model_sources():
        if database_of(source) == alias and not obstacle(source):
            try:
                require(source)
            except Unwatched as error:
                yield error
            except Invalid:  # only a flow that listens to it has a problem
                pass


def widen(source: ModelSource, checks: Sequence[QuerySet[Any]] = (), *, from_nothing: bool = False) -> Watches:
    """Add what `expose` has come to need since the last `migrate`, if the database lets us. Returns what is there."""
    if obstacle(source):
        return {}
    alias, present = database_of(source), installed(source)
    lacking = _lacking(source, checks, present)
    # If no trigger is there, they may have been removed on purpose, or SQLite is being migrated.
    if not lacking or not (present or from_nothing):
        return present
    try:
        with transaction.atomic(alias):
            database(alias).set_locally("lock_timeout", f"{LOCK_SECONDS}s")
            for each in {DEFAULT_DB_ALIAS, alias}:
                database(each).create_tables()
            for watch in lacking:
                _install(database(alias), present.get(watch.table, watch).joined(watch))
            listening.bring_in_step(alias)
    except DatabaseError as error:
        logger.warning("Cannot install the database triggers for %s: %s", source.name, error)
    return installed(source)


def _lacking(source: ModelSource, checks: Sequence[QuerySet[Any]], present: Watches) -> list[Watch]:
    db, wanted = database(database_of(source)), wanted_watches(source, checks).values()
    lacking = (each for each in wanted if not (each.table in present and present[each.table].covers(each)))
    # A view that an access check reads cannot be watched, and is read as it is now.
    return [each for each in lacking if each.record or db.columns_of(each.table)]


def _install(db: Dialect, watch: Watch) -> None:
    if not set(watch.columns) <= set(db.columns_of(watch.table)):
        return  # its migration is yet to come
    db.install(watch)
    db.fill_in(watch)


def _keep_only(db: Dialect, wanted: Sequence[Watch]) -> None:
    names = {watch.name for watch in wanted}
    for watch in db.installed(even_in_part=True):
        if watch.name not in names:
            db.remove(watch)


def _likely_users(*, with_owners: bool) -> list[User]:
    """One who could be anyone, and the owners of flows."""
    model = get_user_model()
    users = [model(pk=model._meta.pk.get_default() or 0)]
    if with_owners:
        with suppress(DatabaseError), transaction.atomic():  # the user model may have a migration to come
            users += model._base_manager.filter(pk__in=Flow.objects.values("owner"))[:MOST_OWNERS]
    return users


def _checks(source: ModelSource, users: Sequence[User]) -> list[QuerySet[Any]]:
    found = []
    if visible := source.visible:
        for user in users:
            with suppress(Exception), transaction.atomic():  # `visible` need not work for every user
                found.append(visible(user, source.model._default_manager.all()))
    return found
