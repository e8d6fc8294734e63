"""For the tests of the outbox."""

from django.db import connection, connections

from automations.models import Run
from tests.building import flow, node
from tests.harness import payloads


def listen(flows, model, name="Test"):
    return flows.publish(flow(node("in", "trigger.record", model=model), name=name)).flow


def heard(field, name="Test"):
    """Since the last call: each operation, with the field's value before and after."""
    found = [(each["operation"], (each["previous"] or {}).get(field), each["record"][field]) for each in payloads(name)]
    Run.objects.filter(flow__name=name).delete()
    return found


def outbox(alias="default"):
    with connections[alias].cursor() as cursor:
        cursor.execute("SELECT * FROM automations_outbox")
        return cursor.fetchall()


def as_another_program(sql):
    other = connection.Database.connect(**connection.get_connection_params())
    other.cursor().execute(sql)
    other.commit()
    other.close()
