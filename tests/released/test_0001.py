"""What an earlier release stored opens whole, and its runs go on."""

import json
from pathlib import Path

import pytest
from django.contrib.auth.models import Permission
from django.core import serializers
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from automations.models import Role, Run
from automations.runs import control
from tests.building import statuses
from tests.harness import Flows, drain


@pytest.fixture
def first_release(transactional_db, monkeypatch):
    call_command("migrate", "automations", "0001", verbosity=0)
    old = MigrationExecutor(connection).loader.project_state(("automations", "0001_initial")).apps
    old.get_model("auth", "Permission").objects.filter(codename="send_signal").delete()
    with monkeypatch.context() as patch, transaction.atomic():
        patch.setattr("django.core.serializers.python.apps", old)
        for line in (Path(__file__).parent / "0001.jsonl").read_text().splitlines():
            row = json.loads(line)
            if "permissions" in row["fields"]:
                codenames = [each[0] for each in row["fields"]["permissions"]]
                row["fields"]["permissions"] = Permission.objects.filter(codename__in=codenames).values_list(
                    "pk", flat=True
                )
            next(serializers.deserialize("python", [row])).save()
    call_command("migrate", verbosity=0)


def test_runs_of_the_first_release_go_on(first_release, django_user_model):
    flows = Flows(django_user_model.objects.get())
    ids = dict(Run.objects.values_list("flow__name", "id"))
    control.retry(flows.user, ids["Failed"], control.Retry())
    drain()
    runs = {name: flows.record(run_id) for name, run_id in ids.items()}
    assert runs["Waiting"]["output"]["results"] == [{"n": 1}, {"n": 2}]
    assert runs["Pending"]["output"] == {"n": 7}
    assert runs["Done"]["trigger"] == {"text": "a\0é", "n": 2**70}
    assert (statuses(runs["Failed"], "a"), statuses(runs["Failed"], "stop")) == (["succeeded"], ["failed"] * 2)
    assert [role.name for role in Role.objects.filter(permissions__codename="send_signal")] == ["admin"] * 2
