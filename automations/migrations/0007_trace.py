from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("automations", "0006_browser"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="trace",
            field=models.CharField(help_text="Its trigger's span.", max_length=55, null=True),
        ),
    ]
