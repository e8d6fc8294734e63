from django.db import models

from automations.models.times import Moment

FORM_DAYS = 30  # an older form is not acted on, so its submission need not be remembered


class Submission(models.Model):
    """What came of sending an admin form, so that sending it again does not act again."""

    id = models.CharField(primary_key=True, max_length=64, help_text="A digest of the user, address and form's key.")
    ciphertext = models.TextField(blank=True, help_text="Encrypted with the form's key, which only the browser has.")
    at = Moment(db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.id
