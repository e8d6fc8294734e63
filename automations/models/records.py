from django.db import models

from automations.causes import current_root, current_run


class RecordLink(models.Model):
    """A run holds the data of a record, or of a list of records.

    The ids of runs are plain, since a link stays after its run for as long as anything that the run has led to.
    """

    run = models.UUIDField()
    root = models.UUIDField(help_text="The first run of the chain, which may be this one.")
    model = models.CharField(max_length=200)
    record = models.CharField(max_length=200, blank=True, help_text="Its id. Empty for a list.")
    # One row for a whole list, or reading 10,000 records would write as many rows.
    listed = models.TextField(blank=True, help_text="A list's ids, each between two line breaks. * if not known.")
    given = models.BooleanField(
        default=False, help_text="It names what a called run was given, and the run was given no more."
    )

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["model", "record", "run"], name="automations_link_record"),
            models.Index(fields=["run"], name="automations_link_run"),
        ]

    def __str__(self) -> str:
        return f"{self.model}:{self.record}"


class LeftByRun(models.Model):
    """For rows that may quote a run's data and outlive the run, so that erasing finds them."""

    run = models.UUIDField(null=True, blank=True, editable=False, default=current_run)
    root = models.UUIDField(null=True, blank=True, editable=False, default=current_root)

    class Meta:
        abstract = True
