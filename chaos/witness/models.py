from django.db import models


class Counter(models.Model):
    """Every write adds one, so its value says how many runs the writes must have started."""

    id = models.IntegerField(primary_key=True)
    count = models.IntegerField()

    class Meta:
        managed = False  # the rig makes the table
        db_table = "chaos_counter"

    def __str__(self) -> str:
        return f"Counter {self.id}"
