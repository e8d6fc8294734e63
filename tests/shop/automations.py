from decimal import Decimal

from pydantic import BaseModel

import automations
from tests.shop.models import Note, Order, Parcel, Shop

automations.expose(
    Order,
    fields=["id", "shop", "code", "status", "total", "ends_at", "ends_on"],
    writable=["shop", "code", "status", "total"],
    organization="shop__org",
    visible=lambda user, rows: rows.filter(shop__staff=user),
    changeable=lambda user, rows: rows.exclude(status="locked"),
)
automations.expose(Parcel, fields=["status", "weight"], organization="shop__org")
automations.expose(Shop, fields=["id", "name"], writable=["name"], organization="org")
automations.expose(Note, fields=["id", "text"], writable=["text"])


class Paid(BaseModel):
    id: int
    total: Decimal


automations.event("order.paid", Paid, permission="shop.view_order")
