from decimal import Decimal

from pydantic import BaseModel

import automations
from tests.shop.models import Address, Customer, Line, Note, Order, Parcel, Product, Sale, Shop

automations.expose(
    Order,
    fields=["id", "shop", "code", "status", "total", "ends_at", "ends_on"],
    writable=["shop", "code", "status", "total"],
    operations=["create", "update", "delete"],
    organization="shop__org",
    visible=lambda user, rows: rows.filter(shop__staff=user),
    changeable=lambda user, rows: rows.exclude(status="locked"),
)
automations.expose(Parcel, fields=["status", "weight"], organization="shop__org")
automations.expose(Shop, fields=["id", "name"], writable=["name"], operations=["create", "delete"], organization="org")
automations.expose(Note, fields=["id", "text"], writable=["text"])


def initial(customer):
    return customer.name[:1]


automations.expose(
    Sale,
    fields=["id", "customer", "gifts", "status", "number", "discount", "lines", "total", "get_status_display"],
    writable=["customer", "status", "number", "discount"],
    actions={"add_line": "database", "refund": "external"},
    prefetch=["lines"],
    organization="org",
    changeable=lambda user, rows: rows.exclude(status="shut"),
)
automations.expose(
    Line,
    fields=["sale", "product", "quantity", "subtotal"],
    organization="sale__org",
    visible=lambda user, rows: rows.filter(quantity__gt=0),
)
automations.expose(
    Customer,
    fields=["id", "name", "address", "sales", initial],
    organization="org",
    visible=lambda user, rows: rows.filter(hidden=False),
)
automations.expose(Address, fields=["city"], organization="org")
automations.expose(Product, fields=["id", "sku", "given_with"], organization="org")


class Paid(BaseModel):
    id: int
    total: Decimal


automations.event("order.paid", Paid, permission="shop.view_order")
