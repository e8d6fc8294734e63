import os
import signal

from django.conf import settings
from django.db import models, transaction

import automations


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

    objects = automations.RecordQuerySet.as_manager()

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


def _die():
    os.kill(os.getpid(), signal.SIGKILL)
