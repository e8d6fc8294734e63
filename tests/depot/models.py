"""Models with each kind of table that a write can touch. `Crate` lives in a second database."""

import uuid

from django.db import models


class Tag(models.Model):
    id = models.AutoField(primary_key=True)

    def __str__(self):
        return f"Tag {self.id}"


class Item(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.TextField(default="")
    stock = models.IntegerField(default=0)
    secret = models.TextField(default="")
    hidden = models.BooleanField(default=False)
    label = models.ForeignKey(Tag, models.SET_NULL, null=True, blank=True, related_name="+")
    tags = models.ManyToManyField(Tag, blank=True)

    def __str__(self):
        return self.name


class Book(Item):
    pages = models.IntegerField(default=0)


class Sample(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    text = models.TextField(db_column="odd ' name", default="")
    ratio = models.FloatField(null=True)
    price = models.DecimalField(max_digits=12, decimal_places=3, default=0)
    big = models.BigIntegerField(null=True)
    flag = models.BooleanField(null=True)
    data = models.JSONField(null=True)
    moment = models.DateTimeField(null=True)
    day = models.DateField(null=True)
    clock = models.TimeField(null=True)
    span = models.DurationField(null=True)
    address = models.GenericIPAddressField(null=True)
    file = models.FileField(blank=True)

    def __str__(self):
        return self.text


class Folder(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.TextField(default="")
    private = models.BooleanField(default=False)
    rank = models.IntegerField(default=0)
    parent = models.ForeignKey("self", models.CASCADE, null=True)

    class Meta:
        ordering = ["-rank"]

    def __str__(self):
        return self.name


class Rate(models.Model):
    id = models.DecimalField(primary_key=True, max_digits=5, decimal_places=2)

    def __str__(self):
        return str(self.id)


class Slot(models.Model):
    id = models.DateTimeField(primary_key=True)

    def __str__(self):
        return str(self.id)


class Code(models.Model):
    id = models.CharField(primary_key=True, max_length=9)

    def __str__(self):
        return self.id


class Cell(models.Model):
    pk = models.CompositePrimaryKey("x", "y")
    x = models.IntegerField()
    y = models.IntegerField()

    def __str__(self):
        return str(self.pk)


class Crate(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.TextField(blank=True)
    stock = models.IntegerField(default=0)

    def __str__(self):
        return self.name
