import os
import signal
from decimal import Decimal

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models, transaction


class Shop(models.Model):
    id = models.AutoField(primary_key=True)
    org = models.ForeignKey(settings.AUTOMATIONS_ORGANIZATION_MODEL, models.CASCADE, related_name="+")
    name = models.TextField(blank=True)
    staff = models.ManyToManyField(settings.AUTH_USER_MODEL)

    def __str__(self):
        return f"Shop {self.id}"


class Order(models.Model):
    id = models.AutoField(primary_key=True)
    shop = models.ForeignKey(Shop, models.CASCADE)
    code = models.CharField(max_length=20, unique=True, null=True, blank=True)
    status = models.CharField(max_length=9, default="draft", choices=[(s, s) for s in ("draft", "paid", "locked")])
    total = models.DecimalField(max_digits=8, decimal_places=2, default=0)
    ends_at = models.DateTimeField(null=True, blank=True)
    ends_on = models.DateField(null=True, blank=True)
    card = models.TextField(default="4242")

    def __str__(self):
        return f"Order {self.id}"


class Parcel(Order):
    weight = models.FloatField()


class Note(models.Model):
    id = models.AutoField(primary_key=True)
    order = models.ForeignKey(Order, models.CASCADE, null=True, blank=True)
    text = models.TextField()

    def __str__(self):
        return self.text

    def save(self, **options):
        super().save(**options)
        if os.environ.get("DIE") == "before the commit":
            _die()
        if os.environ.get("DIE") == "after the commit":
            transaction.on_commit(_die)


class OfOrganization(models.Model):
    id = models.AutoField(primary_key=True)
    org = models.ForeignKey(settings.AUTOMATIONS_ORGANIZATION_MODEL, models.CASCADE, related_name="+")

    class Meta:
        abstract = True

    def __str__(self):
        return f"{type(self).__name__} {self.id}"


class Customer(OfOrganization):
    name = models.TextField()
    hidden = models.BooleanField(default=False)
    iban = models.TextField(default="DE02")


class Address(OfOrganization):
    customer = models.OneToOneField(Customer, models.CASCADE)
    city = models.TextField()


class Product(OfOrganization):
    sku = models.CharField(max_length=20, unique=True)


class Sale(OfOrganization):
    """With a relation of each kind, computed fields, rules over several fields, and methods."""

    customer = models.ForeignKey(Customer, models.CASCADE, null=True, blank=True, related_name="sales")
    gifts = models.ManyToManyField(Product, blank=True, related_name="given_with")
    status = models.CharField(max_length=9, default="open", choices=[(s, s.title()) for s in ("open", "paid", "shut")])
    series = models.CharField(max_length=9, default="A")
    number = models.IntegerField(null=True, blank=True)
    discount = models.IntegerField(default=0)
    ceiling = models.IntegerField(default=10)
    memo = models.TextField()  # required by forms, and empty in most rows
    title = models.TextField(blank=True)
    touched = models.DateTimeField(auto_now=True)

    class Meta:
        unique_together = (("series", "number"),)
        constraints = (models.CheckConstraint(condition=models.Q(discount__lte=models.F("ceiling")), name="ceiling"),)

    def save(self, **options):
        self.title = f"{self.series}-{self.number}"
        super().save(**options)

    def clean(self):
        if self.status == "paid" and not self.customer_id:
            raise ValidationError({"customer": "A paid sale needs one."})

    @property
    def total(self):
        return sum((line.subtotal() for line in self.lines.all()), Decimal(0))

    def add_line(self, product: Product, quantity: int = 1) -> "Line":
        """Put a product on the sale."""
        line = self.lines.create(product=product, quantity=quantity, price=2)
        if quantity > 99:
            raise ValidationError("That is more than we have.")
        return line

    def refund(self, amount: Decimal, reason: str = "", notify=True):
        bank.append((self.pk, amount, reason, notify))
        self.status = "shut"
        self.save()
        if faults:
            raise faults.pop(0)
        return {"refunded": amount, "to": self.customer}


# The calls of Sale.refund, and what the next ones raise.
bank, faults = [], []


class Line(models.Model):
    id = models.AutoField(primary_key=True)
    sale = models.ForeignKey(Sale, models.CASCADE, related_name="lines")
    product = models.ForeignKey(Product, models.CASCADE, to_field="sku")
    quantity = models.IntegerField()
    price = models.DecimalField(max_digits=8, decimal_places=2)

    class Meta:
        ordering = ("-quantity",)

    def __str__(self):
        return f"Line {self.id}"

    def subtotal(self):
        return self.quantity * self.price


def _die():
    os.kill(os.getpid(), signal.SIGKILL)
