from django.conf import settings
from django.db import models


class Shop(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.TextField()
    keeper = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)

    def __str__(self):
        return self.name
