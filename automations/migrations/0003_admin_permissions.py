from typing import Any

from django.db import migrations

NEW = {"send_signal": "Can send signals", "send_email": "Can send email from flows"}


def extend_admins(apps: Any, schema_editor: Any) -> None:
    """To match the ready-made admin role of a new organization."""
    database = schema_editor.connection.alias
    permissions = apps.get_model("auth", "Permission").objects.using(database)
    roles = apps.get_model("automations", "Role").objects.using(database)
    for emit in permissions.filter(content_type__app_label="automations", codename="emit_event"):
        # Django would add them only after all migrations.
        new = [
            permissions.get_or_create(content_type=emit.content_type, codename=codename, defaults={"name": name})[0]
            for codename, name in NEW.items()
        ]
        for role in roles.filter(name="admin", permissions=emit):
            role.permissions.add(*new)


class Migration(migrations.Migration):
    dependencies = [("automations", "0002_waiting"), ("contenttypes", "0002_remove_content_type_name")]

    operations = [migrations.RunPython(extend_admins, migrations.RunPython.noop)]
