"""The migration that binds calls and marks signing secrets."""

import json

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from automations.flows import finding, running
from automations.models import Flow, Run, Secret, Version
from tests.building import flow, node
from tests.harness import Flows, drain

BEFORE = "0009_signals_and_removals"


def signing(secret, **options):
    return flow(node("sign", "crypto.hmac", secret=secret, **options), name=secret)


def test_published_versions_are_bound_and_secrets_in_use_are_marked(transactional_db, django_user_model):
    flows = Flows(django_user_model.objects.create_superuser("owner"))
    call_command("migrate", "automations", BEFORE, verbosity=0)
    old = MigrationExecutor(connection).loader.project_state(("automations", BEFORE)).apps

    def make(model, **fields):
        return old.get_model("automations", model).objects.create(**fields)

    def publish(*documents, **fields):
        fields = {"name": documents[-1]["name"], "draft": json.dumps(documents[-1]), **fields}
        made = make("Flow", organization_id=flows.organization.pk, owner_id=flows.user.pk, **fields)
        for number, document in enumerate(documents, 1):
            made.published = make("Version", flow=made, number=number, document=json.dumps(document))
        made.save()
        return made

    billing = publish(flow(node("say", word="first"), name="Billing"))
    alarm = publish(flow(name="Alarm"), name="Renamed by a draft")
    publish(flow(node("call", "core.call_flow", flow="Billing"), name="Caller", failure_flow="Alarm"))
    tools = [{"flow": name} for name in (str(billing.pk), "Nobody")]
    publish(flow(node("ask", "agent.ask", tools=tools), node("call", "core.call_flow", flow="{{ $json }}"), name="Ask"))
    signer = publish(signing("OLD"), signing("RUNNING"), signing("PUBLISHED"))
    make("Run", flow=signer, version=signer.versions.get(number=2), payload="{}", created_at=timezone.now())
    publish(signing("ARCHIVED"), archived=True)
    publish(signing("DISABLED", disabled=True))
    for name in ("OLD", "RUNNING", "PUBLISHED", "ARCHIVED", "DISABLED", "UNUSED"):
        make("Secret", organization_id=flows.organization.pk, name=name, hosts="[]", roles="[]")
    call_command("migrate", verbosity=0)

    assert set(Secret.objects.filter(signing=True).values_list("name", flat=True)) == {"RUNNING", "PUBLISHED"}
    calls = {name: json.loads(text) for name, text in Version.objects.values_list("flow__name", "calls")}
    assert calls["Caller"] == {"Billing": str(billing.pk), "Alarm": str(alarm.pk)}
    assert calls["Ask"] == {str(billing.pk): str(billing.pk), "Nobody": None}
    Flow.objects.filter(pk=billing.pk).update(name="Invoices")
    flows.publish(flow(node("say", word="usurper"), name="Billing"))
    Run.objects.all().delete()
    run_id = running.start("Caller", user=flows.user)
    drain()
    assert flows.record(run_id)["output"]["value"] == {"word": "first"}
    assert finding.summary(Flow.objects.get(name="Caller"))["problems"] == []
