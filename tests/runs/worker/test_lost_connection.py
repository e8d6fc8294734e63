"""PostgreSQL drops a worker's connection in the middle of a `database` step."""

import time

import pytest
from django.contrib.auth.models import Group
from django.db import OperationalError, connection

from tests.building import flow, node, statuses
from tests.harness import drain, let_leases_run_out

pytestmark = pytest.mark.django_db(transaction=True)

ONE_ATTEMPT = flow(node("write", "probe.database", on_error="continue"))


def test_it_uses_up_no_attempt(flows, on_call):
    statements = iter(["SELECT pg_terminate_backend(pg_backend_pid())", "SELECT 1"])

    def write(ctx, value):
        Group.objects.create(name="once")
        connection.cursor().execute(next(statements))

    on_call(write)
    run_id = flows.run(ONE_ATTEMPT)["id"]
    let_leases_run_out()
    drain()
    assert (statuses(flows.record(run_id), "write"), Group.objects.count()) == (["succeeded"], 1)


def test_another_database_that_is_down_is_the_nodes_own_failure(flows, on_call):
    def write(ctx, value):
        raise OperationalError("connection refused")

    on_call(write)
    assert statuses(flows.run(ONE_ATTEMPT), "write") == ["failed"]


def test_so_is_a_pause_past_the_transactions_timeout(flows, on_call, settings):
    settings.AUTOMATIONS_LEASE_SECONDS = 3

    def write(ctx, value):
        time.sleep(2.5)
        Group.objects.create(name="late")

    on_call(write)
    assert statuses(flows.run(ONE_ATTEMPT), "write") == ["failed"]
