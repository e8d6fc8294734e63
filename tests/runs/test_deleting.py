import threading

import pytest
from django.db import connection

from automations.models import Run, Step
from automations.runs import transitions
from automations.runs.worker.executor import execute
from tests.building import flow, node


@pytest.mark.django_db(transaction=True)
def test_deleting_an_organization_under_a_worker_leaves_no_steps(acme):
    claims = transitions.claim_one(acme.flows.start(flow(node("a"))))

    def finish():
        execute(claims, lambda: False)
        connection.close()

    worker = threading.Thread(target=finish)

    def after_the_steps_have_gone(run, sql, *rest):
        done = run(sql, *rest)
        if sql.startswith('DELETE FROM "automations_step"'):
            worker.start()
            worker.join(0.5)
        return done

    with connection.execute_wrapper(after_the_steps_have_gone):
        acme.org.delete()
    worker.join()
    assert (Run.objects.count(), Step.objects.count()) == (0, 0)
