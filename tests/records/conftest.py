import pytest

from automations.graph.catalog import describe
from automations.graph.registry import NODE_TYPES
from automations.graph.shapes import SHAPES
from automations.records.actions import ACTIONS
from automations.records.sources import SOURCES
from tests.building import flow, node
from tests.organizations import BASICS, grant
from tests.shop import models
from tests.shop.models import Address, Customer, Line, Product, Sale

RIGHTS = (
    *BASICS,
    "add_sale",
    "change_sale",
    *(f"view_{name}" for name in ("sale", "line", "customer", "address", "product")),
)


@pytest.fixture(autouse=True)
def _registries():
    """Whatever a test exposes or offers is gone after it."""
    kept = [(registry, dict(registry)) for registry in (SOURCES, NODE_TYPES, SHAPES, ACTIONS)]
    yield
    for registry, before in kept:
        registry.clear()
        registry.update(before)
    describe.cache_clear()
    models.bank.clear()
    models.faults.clear()


@pytest.fixture
def store(acme):
    """Acme, whose owner may read sales and all around them."""

    def sell(**fields):
        customer = Customer.objects.create(org=acme.org, name="Ada")
        Address.objects.create(org=acme.org, customer=customer, city="Bath")
        sale = Sale.objects.create(**{"org": acme.org, "customer": customer, **fields})
        Line.objects.bulk_create(Line(sale=sale, product=acme.tea, quantity=each, price="1.50") for each in (1, 2))
        sale.gifts.add(acme.mug, acme.tea)
        return sale

    def act(kind, **settings):
        """One node's output, or its error."""
        run = acme.flows.run(flow(node("a", kind, **settings)))
        return run["error"] or run["output"]

    def revoke(*codenames):
        grant(acme.owner, acme.org, *set(RIGHTS) - set(codenames))

    revoke()
    acme.tea, acme.mug = (Product.objects.create(org=acme.org, sku=sku) for sku in ("tea", "mug"))
    acme.sell, acme.act, acme.revoke = sell, act, revoke
    return acme
