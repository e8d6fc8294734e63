"""The triggers through a project's migrations, and where they are missing."""

from contextlib import closing, contextmanager

import pytest
from django.core import checks
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal, emit_pre_migrate_signal
from django.db import DatabaseError, connection, migrations, models

from automations.errors import Invalid
from automations.flows import problems
from automations.flows.publishing import set_enabled
from automations.records.outbox import installing
from automations.records.outbox.listening import bring_in_step
from automations.records.outbox.watches import wanted_watches
from automations.records.sources import SOURCES
from tests.depot.models import Item, Tag
from tests.harness import payloads
from tests.shop.models import Order
from tests.triggers.hearing import heard, listen, outbox

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _reinstall(transactional_db):
    yield
    migrate()


def migrate():
    call_command("migrate", verbosity=0)


@contextmanager
def migration(*operations):
    plan = [(migrations.Migration("next", "depot"), False)]
    plan[0][0].operations = operations
    emit_pre_migrate_signal(0, False, "default", plan=plan)
    with connection.schema_editor() as editor:
        yield editor
    emit_post_migrate_signal(0, False, "default", plan=plan)


def run(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def problems_of(flow):
    flow.refresh_from_db()
    [(_, sentences)] = problems.check([flow])
    return " ".join(sentences)


def test_a_watched_column_can_be_dropped_and_added_and_a_data_migration_starts_nothing(flows):
    listen(flows, "depot.item")
    Item.objects.create(name="waiting")
    with migration() as editor:
        editor.remove_field(Item, Item._meta.get_field("stock"))
        run("/* backfill */ UPDATE depot_item SET name = name || '', hidden = false")
        run("INSERT INTO depot_item (name, secret, hidden) VALUES ('migrated', '', false)")
        connection.check_constraints()  # PostgreSQL alters no table while a foreign key is unchecked
        editor.add_field(Item, Item._meta.get_field("stock"))
    Item.objects.create(name="later")
    assert heard("name") == [("created", None, "waiting"), ("created", None, "later")]


def test_a_column_can_change_its_type(flows):
    old, new = Item._meta.get_field("stock"), models.BigIntegerField()
    new.set_attributes_from_name("stock")
    new.model = Item
    listen(flows, "depot.item")
    Item.objects.create()
    Item.objects.update(stock=1)
    for step, value in [((old, new), 2), ((new, old), 3)]:
        with migration() as editor:
            editor.alter_field(Item, *step)
            run("UPDATE depot_item SET stock = stock")
        Item.objects.update(stock=value)
    assert [after for _, _, after in heard("stock")] == [0, 1, 2, 3]


@pytest.mark.two_writers
def test_writes_go_on_and_are_heard_while_a_column_is_renamed(flows):
    listen(flows, "depot.item")
    Item.objects.create(name="a", stock=5, secret="hunter2")
    run("ALTER TABLE depot_item RENAME stock TO amount")
    try:
        run("UPDATE depot_item SET name = 'b'")
        assert "hunter2" not in str(outbox())
        assert heard("name") == []  # they wait, as this code cannot read the table
    finally:
        run("ALTER TABLE depot_item RENAME amount TO stock")
    migrate()
    assert heard("stock") == [("created", None, 5), ("updated", 5, 5)]


@pytest.mark.two_writers
def test_a_role_with_no_right_to_the_outbox_can_write(flows):
    listen(flows, "depot.item")
    Item.objects.create()
    run("CREATE ROLE reporter; GRANT UPDATE ON depot_item TO reporter; SET ROLE reporter; SET search_path = ''")
    try:
        run("UPDATE public.depot_item SET stock = 4")
    finally:
        run("RESET ROLE; RESET search_path; DROP OWNED BY reporter; DROP ROLE reporter")
    assert heard("stock")[1:] == [("updated", 0, 4)]


def test_what_expose_comes_to_need_is_watched_without_a_migration(flows, monkeypatch):
    tag = Tag.objects.create()
    flow = listen(flows, "depot.item")
    Item.objects.create(name="a", secret="shown", label=tag)
    Item.objects.update(name="b")
    monkeypatch.setattr(SOURCES["depot.item"], "visible", lambda user, rows: rows.filter(secret="shown"))
    assert heard("name") == [("created", None, "a"), ("updated", "a", "b")]
    Item.objects.update(name="c")
    Item.objects.update(secret="no longer")
    assert (heard("name"), problems_of(flow)) == ([("updated", "b", "c")], "")


def test_removed_triggers_are_reported_until_migrate_puts_them_back(flows):
    def warnings():
        return [each.msg for each in checks.run_checks(tags=["database"], databases=["default"])]

    flow = listen(flows, "depot.item")
    assert (problems_of(flow), warnings()) == ("", [])
    Item.objects.create(name="waiting")
    with pytest.raises(SystemExit):
        call_command("automations", "remove-triggers")
    assert len(heard("name")) == 1
    call_command("automations", "remove-triggers")
    Item.objects.create(name="unheard")
    assert "Run `migrate`" in problems_of(flow)
    assert "depot.item" in " ".join(warnings())
    migrate()
    Item.objects.create(name="heard")
    assert (problems_of(flow), heard("name")) == ("", [("created", None, "heard")])


def test_the_first_flow_on_a_newly_exposed_model_installs_its_triggers(flows):
    installing.remove_all("default")
    listen(flows, "depot.item")
    Item.objects.create(name="a")
    assert heard("name") == [("created", None, "a")]


def test_a_visible_that_fetches_rows_in_python_is_a_problem_and_shows_nothing(flows, monkeypatch):
    flow = listen(flows, "depot.item")
    monkeypatch.setattr(SOURCES["depot.item"], "visible", lambda user, rows: rows.filter(pk__in=[r.pk for r in rows]))
    Item.objects.create()
    assert (payloads(), "in Python" in problems_of(flow)) == ([None], True)


@contextmanager
def stock_as(monkeypatch, column, field):
    """The model and its triggers as an earlier release of the project had them."""
    now = Item._meta.get_field("stock")
    field.set_attributes_from_name(column)
    field.model = Item
    with monkeypatch.context() as patch:
        with migration() as editor:
            editor.alter_field(Item, now, field)
            patch.setattr(now, "column", column)
            patch.setattr(now, "db_type", field.db_type)
        yield
    with migration(*[migrations.RenameField("item", column, "stock")] * (column != "stock")) as editor:
        editor.alter_field(Item, field, now)


@pytest.mark.parametrize(("column", "kind"), [("amount", models.IntegerField), ("stock", models.BigIntegerField)])
def test_a_waiting_write_follows_its_column_through_a_migration(flows, monkeypatch, column, kind):
    Item.objects.create(stock=1)
    listen(flows, "depot.item")
    with stock_as(monkeypatch, column, kind()):
        run(f"UPDATE depot_item SET {column} = 2")
    assert heard("stock") == [("updated", 1, 2)]


def test_a_table_that_is_behind_the_code_is_a_problem(flows):
    flow = listen(flows, "depot.item")
    run("ALTER TABLE depot_item RENAME stock TO amount")
    try:
        assert "not migrated yet" in problems_of(flow)
    finally:
        run("ALTER TABLE depot_item RENAME amount TO stock")


def test_a_projects_own_trigger_that_writes_to_the_row_again(flows):
    body = "BEGIN UPDATE depot_item SET name = 'No. 1' WHERE id = NEW.id;"
    with migration():
        if connection.vendor == "sqlite":
            run(f"CREATE TRIGGER numbering AFTER INSERT ON depot_item {body} END")
        else:
            run(f"CREATE FUNCTION numbering() RETURNS trigger LANGUAGE plpgsql AS $$ {body} RETURN NULL; END $$")
            run("CREATE TRIGGER numbering AFTER INSERT ON depot_item FOR EACH ROW EXECUTE FUNCTION numbering()")
    try:
        listen(flows, "depot.item")
        Item.objects.create()
        found = heard("name")
    finally:
        run("DROP TRIGGER numbering" if connection.vendor == "sqlite" else "DROP FUNCTION numbering CASCADE")
    assert [operation for operation, *_ in found] in (["created"], ["created", "updated"])
    assert found[-1][2] == "No. 1"


def test_if_the_database_refuses_triggers_migrate_goes_on_and_writes_wait(flows, monkeypatch):
    def refuse(*_):
        raise DatabaseError("must be owner")

    flow = listen(flows, "depot.item")
    Item.objects.create(name="a", secret="shown")
    monkeypatch.setattr(SOURCES["depot.item"], "visible", lambda user, rows: rows.filter(secret="shown"))
    with monkeypatch.context() as patch:
        patch.setattr(installing, "_install", refuse)
        migrate()
        assert (heard("name"), "Run `migrate`" in problems_of(flow)) == ([], True)
    assert heard("name") == [("created", None, "a")]


@pytest.mark.two_writers
def test_publishing_gives_up_on_a_table_that_is_being_written_to(flows, monkeypatch):
    monkeypatch.setattr(installing, "LOCK_SECONDS", 0.1)
    installing.remove_all("default")
    with closing(connection.Database.connect(**connection.get_connection_params())) as other:
        other.cursor().execute("SET idle_in_transaction_session_timeout = '3s'; UPDATE depot_item SET stock = 1")
        with pytest.raises(Invalid, match="Run `migrate`"):
            listen(flows, "depot.item")


def test_no_access_check_gets_a_password_into_the_outbox(django_user_model):
    check = Order.objects.filter(shop__staff__password__gt="", shop__staff__is_active=True)
    columns = wanted_watches(SOURCES["shop.order"], [check])[django_user_model._meta.db_table].columns
    assert ("is_active" in columns, "password" in columns) == (True, False)


def test_entries_go_when_nobody_is_left_to_hear_them(flows):
    flow = listen(flows, "depot.item")
    Item.objects.create()
    bring_in_step("default")
    assert len(outbox()) == 1
    set_enabled(flows.user, flow, False)
    bring_in_step("default")
    assert not outbox()
