from decimal import Decimal

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth import authenticate
from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.db import connection, transaction
from django.db.models.signals import post_delete
from django.dispatch import Signal

import automations
from automations import values
from automations.events.types import EVENT_TYPES
from automations.models import Run
from tests.events.test_events import on
from tests.harness import payloads
from tests.organizations import grant
from tests.shop.models import Order, Shop


@pytest.fixture
def connect(acme):
    """Makes a signal the event "it", to which a flow listens."""
    before = []

    def make(signal=None, **options):
        signal = signal or Signal()
        before.append((signal, list(signal.receivers)))
        automations.event_from_signal(signal, "it", permission=None, organization=lambda **_: acme.org, **options)
        acme.flows.publish(on("it"))
        return signal

    yield make
    EVENT_TYPES.pop("it", None)
    for signal, signal.receivers in before:
        signal.sender_receivers_cache.clear()


def test_signing_in_gives_the_users_id_and_no_request_or_password(acme, connect, client):
    connect(user_logged_in)
    client.force_login(acme.teammate, "django.contrib.auth.backends.ModelBackend")
    assert payloads() == [{"user": {"id": values.copy(acme.teammate.pk)}}]
    assert automations.erase(acme.teammate) == 1


def test_a_failed_sign_in_gives_no_credentials(connect, rf):
    connect(user_login_failed)
    authenticate(rf.post("/"), username="typed-my-password-here", password="hunter2")
    assert payloads() == [{}]


def test_only_plain_data_is_taken(acme, connect, rf):
    request = rf.post("/", {"card": "4242"})
    order = Order.objects.create(shop=acme.hidden_shop)
    connect().send(
        Order,
        total=Decimal("1.50"),
        keyword="k",
        lines=[order, {"n": 1, "api_key": "x", "newPassword": "x"}, object()],
        token="x",
        came=request,
        form=request.POST,
        rows=Order.objects.all(),
        ratio=float("nan"),
    )
    assert payloads() == [{"total": "1.50", "keyword": "k", "lines": [{"id": order.pk}, {"n": 1}], "ratio": "nan"}]


def test_credentials_are_known_in_any_spelling(connect):
    names = ["auth", "jwt", "accessKey", "AWSKeyId", "accesskey", "basicAuth", "idJWT", "oauth", "userPin", "pw"]
    connect().send(None, **dict.fromkeys(names, "x"), author="a", shippingMonkey="b")
    assert payloads() == [{"author": "a", "shippingMonkey": "b"}]


@pytest.mark.parametrize("payload", [None, lambda rows, **_: {"rows": rows}])
def test_the_run_belongs_to_rows_at_any_depth(acme, connect, payload):
    signal, orders = connect(payload=payload), [Order.objects.create(shop=acme.shop) for _ in range(3)]
    for order in orders:
        signal.send(None, rows=[orders[0], {"in": orders[1]}, {orders[2]}, Order()])
        assert automations.erase(order) == 1


def test_a_row_has_its_exposed_fields_only_for_an_owner_who_may_see_it(acme, connect):
    signal = connect()
    orders = [Order.objects.create(shop=shop) for shop in (acme.shop, acme.hidden_shop, acme.far_shop)]
    for order in orders:
        signal.send(None, order=order)
    grant(acme.owner, acme.org, "add_flow")
    signal.send(None, order=orders[0])
    seen, *others = (each["order"] for each in payloads())
    assert (seen["status"], "card" in seen) == ("draft", False)
    assert others == [{"id": order.pk} for order in (*orders[1:], orders[0])]


def test_sender_when_and_payload_choose(acme, connect):
    connect(
        post_delete,
        sender="shop.Order",
        when=lambda instance, **_: instance.status == "paid",
        payload=lambda instance, **_: {"order": instance, "token": instance.code},
    )
    paid = Order.objects.create(shop=acme.shop, status="paid", code="A").pk
    Order.objects.create(shop=acme.shop)
    Shop.objects.all().delete()
    assert payloads() == [{"order": {"id": paid}, "token": "A"}]


@pytest.mark.parametrize(
    "payload",
    [lambda **_: 1 / 0, lambda **_: connection.cursor().execute("SELECT nonsense"), lambda **_: {"a": object()}],
)
def test_the_sender_never_fails(acme, connect, caplog, payload):
    signal = connect(payload=payload)
    with transaction.atomic():
        signal.send(None)
        Order.objects.create(shop=acme.shop)
    assert (Order.objects.count(), Run.objects.count(), "Cannot emit it" in caplog.text) == (1, 0, True)


def test_it_follows_asend_and_rollbacks_and_ignores_fixtures(connect):
    signal = connect()
    async_to_sync(signal.asend)(None, n=1)
    signal.send(None, n=2, raw=True)
    with transaction.atomic():
        signal.send(None, n=3)
        transaction.set_rollback(True)
    assert payloads() == [{"n": 1}]


def test_swapped_arguments_are_refused():
    with pytest.raises(TypeError, match="and then a name"):
        automations.event_from_signal("it", Signal(), permission=None)
