"""Two tables alike, of which the benchmark exposes one. It makes them itself."""

from django.db import models


class _Order(models.Model):
    id = models.AutoField(primary_key=True)
    customer = models.IntegerField(db_index=True)
    status = models.CharField(max_length=9, default="draft")
    total = models.DecimalField(max_digits=10, decimal_places=2, default=0)
    placed_at = models.DateTimeField(auto_now_add=True)
    note = models.TextField(default="Leave it at the door.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"Order {self.id}"


class PlainOrder(_Order):
    pass


class HeardOrder(_Order):
    pass
