from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]
    operations = [
        migrations.CreateModel(
            "Shop",
            [
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("name", models.TextField()),
                ("keeper", models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)),
            ],
        )
    ]
