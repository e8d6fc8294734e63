from typing import Any

from django.db import migrations


def let_admins_signal(apps: Any, schema_editor: Any) -> None:
    """As the ready-made admin role of a new organization may."""
    database = schema_editor.connection.alias
    permissions = apps.get_model("auth", "Permission").objects.using(database)
    for emit in permissions.filter(content_type__app_label="automations", codename="emit_event"):
        # Django would add it only after all migrations.
        signal, _ = permissions.get_or_create(
            content_type=emit.content_type, codename="send_signal", defaults={"name": "Can send signals"}
        )
        for role in (
            apps.get_model("automations", "Role").objects.using(database).filter(name="admin", permissions=emit)
        ):
            role.permissions.add(signal)


class Migration(migrations.Migration):
    dependencies = [("automations", "0002_waiting"), ("contenttypes", "0002_remove_content_type_name")]

    operations = [migrations.RunPython(let_admins_signal, migrations.RunPython.noop)]
