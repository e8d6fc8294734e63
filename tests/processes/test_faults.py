"""Real web, worker and beat processes on PostgreSQL and Redis, while things break."""

import signal
import sys
import time

import pytest

from devtools.processes import wait_for
from tests.building import flow, node, order, statuses
from tests.processes.site import LEASE_SECONDS


def hook(*nodes, name="Test", **settings):
    return flow(node("in", "trigger.http", path=name), *nodes, name=name, **settings)


def calls(endpoint, *names):
    return [node(name, "http.request", url=f"{endpoint.url}/{name}", method="POST") for name in names]


@pytest.fixture
def site(site):
    site.serve("web", "--processes", "1")
    site.beat()
    return site


def test_a_worker_is_killed_in_the_middle_of_a_node(site, endpoint):
    group = node("group", "probe.add_group", name="only once")
    post = site.webhook(hook(group, *calls(endpoint, "first", "held", "last")))
    doomed = site.worker()
    run_id = post()
    wait_for(lambda: "/held" in endpoint.paths, "the slow call")
    site.worker()
    doomed.kill()
    endpoint.release.set()

    run = site.wait(run_id)
    assert [(step["node"], step["status"], step["attempt"]) for step in run["steps"]] == [
        (name, "succeeded", 1) for name in ("in", "group", "first", "held", "last")
    ]
    assert endpoint.paths == ["/first", "/held", "/held", "/last"]
    assert endpoint.calls[1].headers["idempotency-key"] == endpoint.calls[2].headers["idempotency-key"]
    assert [step["node"] for step in run["steps"] if "A worker was lost" in str(step["logs"])] == ["held"]


def test_a_worker_is_killed_in_a_node_that_runs_only_once(site, endpoint):
    post = site.webhook(hook(*(each | {"once": True} for each in calls(endpoint, "first", "held", "last"))))
    doomed = site.worker()
    run_id = post()
    wait_for(lambda: "/held" in endpoint.paths, "the slow call")
    site.worker()
    doomed.kill()
    endpoint.release.set()

    assert (site.wait(run_id, "failed")["error_code"], endpoint.paths) == ("outcome-unknown", ["/first", "/held"])
    site.ask("runs", "mark-done", run_id)
    assert statuses(site.wait(run_id), "held") == ["failed", "succeeded"]
    assert endpoint.paths == ["/first", "/held", "/last"]


def test_a_slow_node_keeps_its_lease_but_a_frozen_worker_does_not(site, endpoint):
    post = site.webhook(hook(*calls(endpoint, "held", "last")))
    frozen = site.worker()
    run_id = post()
    wait_for(lambda: endpoint.calls, "the slow call")
    site.worker()
    time.sleep(2 * LEASE_SECONDS)  # that nothing happens can only be shown by waiting
    assert endpoint.paths == ["/held"]

    frozen.signal(signal.SIGSTOP)
    endpoint.release.set()
    run = site.wait(run_id)
    frozen.signal(signal.SIGCONT)
    wait_for(lambda: "its lease ran out" in frozen.log.read_text(), "the thawed worker to give up")
    assert (site.record(run_id), endpoint.paths) == (run, ["/held", "/held", "/last"])


def test_redis_is_down_or_frozen_while_the_webhook_is_posted(site, redis):
    post = site.webhook(hook(node("a")))
    site.worker()
    site.wait(post())

    redis.process.signal(signal.SIGSTOP)
    runs = [post() for _ in range(3)]
    redis.process.kill()
    runs += [post() for _ in range(3)]
    assert site.record(runs[-1])["status"] == "pending"
    redis.start()
    assert [order(site.wait(run_id, seconds=60)) for run_id in runs] == [["in", "a"]] * 6


def test_postgresql_restarts(site, postgres, endpoint):
    post = site.webhook(hook(*calls(endpoint, "first", "held", "last")))
    site.worker()
    run_id = post()
    wait_for(lambda: "/held" in endpoint.paths, "the slow call")
    postgres.stop()
    postgres.start()
    endpoint.release.set()
    assert order(site.wait(run_id)) == order(site.wait(post())) == ["in", "first", "held", "last"]
    assert endpoint.paths.count("/first") == 2


@pytest.mark.parametrize("pool", ["site", "prefork"])
def test_slow_calls_starve_neither_ticks_nor_another_flow(site, endpoint, pool):
    slow = site.webhook(hook(*calls(endpoint, "held"), name="slow"))
    # The delay is too long for a countdown, so only a tick can end it.
    quick = site.webhook(hook(node("nap", "core.delay", seconds=2.5), name="quick"))
    site.worker(slots=4) if pool == "site" else site.celery_worker(pool, 4)
    runs = [slow() for _ in range(12)]
    wait_for(lambda: len(endpoint.calls) == 3, "the slow flow to take every slot that it may")
    site.wait(quick())
    assert len(endpoint.calls) == 3
    endpoint.release.set()
    assert [statuses(site.wait(run_id), "held") for run_id in runs] == [["succeeded"]] * 12


def test_ticks_are_served_when_every_slot_is_full(site, endpoint):
    sleeper = site.webhook(hook(node("nap", "core.delay", seconds=4), name="sleeper"))
    slow = [site.webhook(hook(*calls(endpoint, "held"), name=name)) for name in "ab"]
    site.worker(slots=2)
    site.wait(run_id := sleeper(), "waiting")
    for post in slow:
        post()
    wait_for(lambda: len(endpoint.calls) == 2, "both slots to fill")
    site.wait(run_id, "pending")
    endpoint.release.set()
    site.wait(run_id)


@pytest.mark.parametrize("pool", ["site", "prefork"])
def test_sigterm_finishes_the_node_and_hands_the_run_back(site, endpoint, pool):
    post = site.webhook(hook(*calls(endpoint, "held", "last")))
    leaving = site.worker() if pool == "site" else site.celery_worker(pool, 2)
    run_id = post()
    wait_for(lambda: endpoint.calls, "the slow call")
    leaving.popen.terminate()
    wait_for(lambda: "Warm shutdown" in leaving.log.read_text(), "the shutdown to begin")
    time.sleep(0.5)  # Celery prints that before it tells us
    endpoint.release.set()
    assert leaving.popen.wait(20) == 0
    assert (site.record(run_id)["status"], endpoint.paths) == ("pending", ["/held"])
    site.celery_worker("solo", 1)
    site.wait(run_id)
    assert endpoint.paths == ["/held", "/last"]


def test_a_node_that_kills_every_worker_fails_its_run(site):
    site.env["AUTOMATIONS_LEASE_SECONDS"] = "1"
    post = site.webhook(hook(node("boom", "probe.crash")))
    site.celery_worker("prefork", 2)
    assert '5 times in a row at "boom"' in site.wait(post(), "failed", seconds=90)["error"]


@pytest.mark.parametrize("minutes", [-7, 7])
def test_a_worker_whose_clock_is_wrong(site, endpoint, minutes):
    post = site.webhook(hook(node("nap", "core.delay", seconds=2.5), *calls(endpoint, "held")))
    site.worker(skew=minutes * 60)
    run_id = post()
    wait_for(lambda: endpoint.calls, "the call after the delay")
    site.worker()
    time.sleep(1.5 * LEASE_SECONDS)  # a lease set by the wrong clock would be taken by now
    endpoint.release.set()
    run = site.wait(run_id)
    assert endpoint.paths == ["/held"]
    assert run["created_at"][:18] <= run["steps"][0]["started_at"][:18] <= site.record(post())["created_at"][:18]


@pytest.mark.parametrize("moment", ["before the commit", "after the commit"])
def test_a_worker_killed_around_a_create_record_step_leaves_one_record(site, moment):
    create = node("create", "record.create", model="shop.note", values={"text": moment})
    post = site.webhook(hook(create, node("after")))
    site.env["DIE"] = moment
    doomed = site.worker()
    run_id = post()
    assert doomed.popen.wait(30) == -signal.SIGKILL
    del site.env["DIE"]
    site.worker()
    assert order(site.wait(run_id)) == ["in", "create", "after"]
    assert site.ask("run", site.file(flow(node("all", "record.find", model="shop.note"))))["output"]["count"] == 1


def test_a_projects_time_limits_interrupt_no_call(site, endpoint):
    endpoint.replies["/slow"] = lambda call: (time.sleep(2.5), call.send_response(204), call.end_headers())
    post = site.webhook(hook(node("each", "core.for_each", items=[1, 2]), *calls(endpoint, "slow")))
    limits = ["--soft-time-limit", "1", "--time-limit", "2"]
    site.spawn(sys.executable, "-m", "celery", "-A", "automations_site.celery", "worker", "--concurrency", "2", *limits)
    assert statuses(site.wait(post()), "slow") == ["succeeded"] * 2
    assert endpoint.paths == ["/slow"] * 2
