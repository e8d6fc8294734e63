"""Each `.jsonl` file here is `dumpdata` of a database that the release with that migration has filled."""

import json
from pathlib import Path
from unittest.mock import patch

from django.contrib.auth.models import Permission
from django.core import serializers
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor


def upgrade_from(migration, lacking):
    """`lacking` are the permissions that the release did not have."""
    call_command("migrate", "automations", migration, verbosity=0)
    old = MigrationExecutor(connection).loader.project_state(("automations", migration)).apps
    old.get_model("auth", "Permission").objects.filter(codename__in=lacking).delete()
    with patch("django.core.serializers.python.apps", old), transaction.atomic():
        for line in (Path(__file__).parent / f"{migration[:4]}.jsonl").read_text().splitlines():
            row = json.loads(line)
            if "permissions" in row["fields"]:
                held = Permission.objects.filter(codename__in=[each[0] for each in row["fields"]["permissions"]])
                row["fields"]["permissions"] = held.values_list("pk", flat=True)
            next(serializers.deserialize("python", [row])).save()
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), old.get_models()):
                cursor.execute(statement)
    call_command("migrate", verbosity=0)
