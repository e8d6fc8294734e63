"""Models behind a database router."""

import pytest
from django.contrib.auth.models import Group
from django.db import OperationalError, connections

import automations
from automations.engine.calls import REPEATED
from automations.records.sources import SOURCES
from automations.runs.worker import committer
from tests.building import flow, node, statuses, step
from tests.depot.models import Crate
from tests.engine.test_calls import crash
from tests.harness import Killed, drain
from tests.shop.models import Sale

CRATE = {"model": "depot.crate"}
two_databases = pytest.mark.django_db(transaction=True, databases=["default", "other"])


@pytest.fixture
def crate(monkeypatch):
    def restock(self, more: int):
        self.stock += more
        self.save()

    monkeypatch.setattr(Crate, "restock", restock, raising=False)
    del SOURCES["depot.crate"]
    automations.expose(
        Crate,
        fields=["name", "stock"],
        writable=["name", "stock"],
        operations=["create", "update", "delete"],
        actions={"restock": "database"},
        visible=lambda user, rows: rows.filter(stock__lt=100),
    )
    return Crate.objects.create(name="tea", stock=1)


def writes(crate):
    return {
        "create": node("a", "record.create", **CRATE, values={"name": "mug"}),
        "update": node("a", "record.update", **CRATE, id=crate.pk, values={"stock": 3}),
        "upsert": node("a", "record.upsert", **CRATE, match={"name": "mug"}, values={"stock": 0}),
        "delete": node("a", "record.delete", **CRATE, id=crate.pk),
        "restock": node("a", "depot.crate.restock", id=crate.pk, more=2),
    }


ONE_MORE, THREE = [("tea", 1), ("mug", 0)], [("tea", 3)]
AFTER = {"create": ONE_MORE, "update": THREE, "upsert": ONE_MORE, "delete": [], "restock": THREE}


def crates():
    return list(Crate.objects.order_by("pk").values_list("name", "stock"))


@two_databases
@pytest.mark.built_in
class TestSecondDatabase:
    @pytest.mark.parametrize("write", AFTER)
    def test_each_write(self, flows, crate, write):
        found = flows.output(flow(writes(crate)[write], node("all", "record.find", **CRATE)))
        assert [(each["name"], each["stock"]) for each in found["records"]] == crates() == AFTER[write]

    @pytest.mark.parametrize(("values", "message"), [({"stock": 100}, "out of the reach"), ({}, "over the limit")])
    def test_a_step_that_fails_after_its_write_takes_it_back(self, flows, crate, monkeypatch, values, message):
        def save(self):
            self.name = "x" * 6_000_000
            super(Crate, self).save()
            Group.objects.create(name="Written beside it")

        monkeypatch.setattr(Crate, "save", save)
        run = flows.run(flow(node("a", "record.update", **CRATE, id=crate.pk, values=values)))
        assert (message in run["error"], run["error_code"] == "outcome-unknown") == (True, False)
        assert (crates(), Group.objects.count()) == ([("tea", 1)], 0)

    def test_a_write_that_was_rolled_back_is_tried_again(self, flows, crate, monkeypatch):
        def save(self):
            monkeypatch.delattr(Crate, "save")
            self.save()
            raise OperationalError("deadlock")

        monkeypatch.setattr(Crate, "save", save)
        assert (statuses(flows.run(flow(writes(crate)["create"])), "a"), crates()) == (
            ["failed", "succeeded"],
            ONE_MORE,
        )

    def test_a_commit_without_an_answer_is_not_made_again(self, flows, crate, monkeypatch):
        def commit():
            monkeypatch.setattr(connections["other"], "commit", real)
            real()
            raise OperationalError("The connection broke.")

        real = connections["other"].commit
        monkeypatch.setattr(connections["other"], "commit", commit)
        assert (flows.run(flow(writes(crate)["create"]))["error_code"], crates()) == ("outcome-unknown", ONE_MORE)

    @pytest.mark.parametrize("write", AFTER)
    def test_a_crash_between_the_two_commits_doubles_nothing(self, flows, crate, monkeypatch, write):
        def save_or_die(changes):
            if crates() == AFTER[write]:
                monkeypatch.setattr(committer, "save", save)
                raise Killed
            return save(changes)

        save = committer.save
        monkeypatch.setattr(committer, "save", save_or_die)
        run_id = flows.start(flow(writes(crate)[write]))
        crash()
        drain()
        run = flows.record(run_id)
        assert crates() == AFTER[write]
        if write in ("update", "upsert"):
            assert (run["status"], step(run, "a")["logs"]) == ("succeeded", [REPEATED])
        else:
            assert run["error_code"] == "outcome-unknown"


class Replica:
    """Its replica is a database that the test may not query, so that a read which goes there fails."""

    def db_for_read(self, model, **_):
        return "other" if model._meta.app_label == "shop" else None

    def db_for_write(self, model, **_):
        return "default"


def test_steps_read_their_own_writes_and_the_project_still_its_replica(store, settings):
    sale = store.sell()
    settings.DATABASE_ROUTERS = [Replica()]
    of_sale = {"model": "shop.sale", "id": sale.pk}
    found = store.flows.output(
        flow(
            node("make", "record.create", model="shop.order", values={"shop": store.shop.pk, "code": "A"}),
            node("drop", "record.delete", model="shop.order", id="{{ $json.id }}"),
            node("put", "record.update", **of_sale, values={"number": 1, "customer": sale.customer_id}),
            node("add", "shop.sale.add_line", id=sale.pk, product=store.mug.pk),
            node("all", "record.find", model="shop.sale", include=["gifts"]),
            node("get", "record.get", **of_sale, include=["lines.product"]),
        )
    )["record"]
    assert (found["number"], found["total"], len(found["lines"]), Sale.objects.all().db) == (1, "6.50", 3, "other")
