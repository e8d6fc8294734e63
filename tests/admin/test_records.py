"""RecordAdminMixin, on an admin site of the project's own."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.urls import include, path

import automations
from automations.flows import editing, on_records, publishing, running
from automations.models import Run
from tests import backoffice
from tests.backoffice.pages import OrderAdmin
from tests.building import flow, node
from tests.harness import Flows, payloads
from tests.organizations import grant
from tests.shop.models import Note, Order
from tests.transactions import elsewhere, open_transaction

site = admin.AdminSite("office")
site.register(Order, OrderAdmin)
urlpatterns = [path("office/", site.urls), path("", include("automations_site.urls"))]
LIST = "/office/shop/order/"


@pytest.fixture
def office(acme, client, settings):
    settings.ROOT_URLCONF = __name__
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [Path(backoffice.__file__).with_name("templates")]}]

    def sign_in(user):
        user.user_permissions.add(*Permission.objects.filter(codename__in=["view_order", "change_order"]))
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


def choose(client, orders, query="", **more):
    """The page that asks for the flow, and what its form sends."""
    chosen = {"action": "run_flow_on_rows", "_selected_action": [order.pk for order in orders], **more}
    page = client.post(LIST + query, chosen | {"index": 0})
    return page, chosen | {"submission": page.context["form"]["submission"].value()}


def offered(page):
    return [name for _, name in page.context["form"].fields["flow"].choices]


def test_only_flows_that_fit_and_that_the_user_may_run_are_offered(acme, office):
    order = Order.objects.create(shop=acme.shop)
    by_hand = acme.flows.publish(flow(name="<b>By hand")).flow
    acme.flows.publish(flow(node("in", "trigger.record", model="shop.order"), name="On orders"))
    acme.flows.publish(flow(node("in", "trigger.event", event="e"), name="On an event"))
    publishing.set_enabled(acme.owner, acme.flows.publish(flow(name="Disabled")).flow, False)
    editing.import_flow(acme.owner, flow(name="Draft"), acme.org)
    acme.far_flows.publish(flow(node("in", "trigger.record", model="shop.shop"), name="On shops"))
    assert "Run a flow" not in office(acme.teammate).get(LIST).text
    grant(acme.teammate, acme.org, "add_flow", "view_flow")
    Flows(acme.teammate, acme.org).publish(flow(name="Blind"))
    assert offered(choose(office(acme.teammate), [order])[0]) == []
    for user in (acme.teammate, acme.outsider):
        form = choose(client := office(user), [order])[1]
        assert "You cannot run that flow" in client.post(LIST, form | {"flow": by_hand.id}).text
    grant(acme.teammate, acme.org, "run_flow")
    for user in (acme.teammate, acme.owner):
        page, _ = choose(office(user), [order])
        assert (offered(page), "<b>" in page.text) == (["<b>By hand", "On orders"], False)
    assert not Run.objects.exists()


def test_all_rows_of_a_filter_run_once_in_few_queries(acme, office, settings, django_assert_max_num_queries):
    settings.AUTOMATIONS_MAX_BACKLOG = 5_000
    shops = [acme.shop] * 2_000 + [acme.hidden_shop, acme.far_shop]
    orders = Order.objects.bulk_create([Order(shop=acme.shop), *(Order(shop=shop, status="paid") for shop in shops)])
    made, client, query = acme.flows.publish(flow()).flow, office(acme.owner), "?status__exact=paid"
    page, form = choose(client, orders[1:3], query, select_across=1)
    assert "each of the 2002 selected rows" in page.text
    with django_assert_max_num_queries(200):  # SQLite takes some twenty runs in one insert
        done = client.post(LIST + query, form | {"flow": made.id})
    shown = client.get(done.url).text
    assert (done.url, "2000 runs have been started" in shown, "2 rows were left out" in shown) == (
        LIST + query,
        True,
        True,
    )
    assert "only once" in client.post(LIST + query, form | {"flow": made.id}, follow=True).text
    assert [each["id"] for each in payloads()] == [order.pk for order in orders[1:2_001]]


def test_more_than_the_backlog_takes_starts_none(acme, office):
    orders = [Order.objects.create(shop=acme.shop) for _ in range(3)]
    made, client = acme.flows.publish(flow(backlog_limit=2)).flow, office(acme.owner)
    page = client.post(LIST, choose(client, orders)[1] | {"flow": made.id})
    assert ("room for 2 more" in page.text, Run.objects.count()) == (True, 0)


@pytest.mark.two_writers
def test_a_second_click_that_overtakes_the_first_starts_nothing(transactional_db, flows):
    Note.objects.bulk_create(Note(text="n") for _ in range(3))
    target = running.runnable(flows.user, flows.publish(flow()).flow, None)

    def click():
        return on_records.start_each(flows.user, target, Note.objects.all(), "k")

    with ThreadPoolExecutor(1) as pool:
        with open_transaction(click):
            second = pool.submit(elsewhere(click))
            with pytest.raises(TimeoutError):
                second.result(1)
        assert (second.result().is_repeat, Run.objects.count()) == (True, 3)


def test_a_rows_page_has_the_runs_that_the_user_may_see_within_the_projects_template(acme, office):
    order, other = (Order.objects.create(shop=acme.shop) for _ in range(2))
    acme.flows.publish(flow(name="Thanks"))
    runs = [automations.start("Thanks", record=order, user=acme.owner) for _ in range(12)]
    url, client = f"{LIST}{order.pk}/change/", office(acme.owner)
    page = client.get(url)
    assert (page.text.count("Mind the till."), page.text.count(">Thanks</a>"), str(runs[-1]) in page.text) == (
        1,
        10,
        True,
    )
    older = client.get(f"{url}?{page.context['automations_older']}")
    assert ([run.id for run, _ in older.context["automations_runs"]], "Older runs" in older.text) == (
        runs[1::-1],
        False,
    )
    assert "Thanks" in client.get(f"{url}?runs_before=x").text
    assert "Thanks" in client.post(url, {}).text  # a form with errors
    assert "Thanks" not in client.get(f"{LIST}{other.pk}/change/").text
    for user in (acme.teammate, acme.outsider):
        assert "Thanks" not in office(user).get(url).text
    assert office(acme.outsider).get(f"{LIST}add/").status_code == 200


def test_the_projects_own_actions_stay(acme, office):
    order = Order.objects.create(shop=acme.shop)
    office(acme.owner).post(LIST, {"action": "lock", "_selected_action": order.pk, "index": 0})
    assert (Order.objects.get().status, OrderAdmin.actions) == ("locked", ["lock"])
    assert type("Off", (OrderAdmin,), {"actions": None})(Order, site).actions is None
