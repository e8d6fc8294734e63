"""What the engine makes of a node's word about its call: repeats, `once`, and the idempotency key."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from automations import Conflict, OutcomeUnknown, PermanentError, TemporaryError
from automations.conf import config
from automations.engine.calls import REPEATED
from automations.graph.compiler import validate
from automations.models import Run
from automations.runs import control, transitions
from automations.runs.control import Retry
from automations.runs.worker import committer
from automations.runs.worker.executor import MAX_LOSSES, execute
from tests.building import flow, node, statuses, step
from tests.harness import Killed, drain, let_leases_run_out, work

UNKNOWN = "outcome-unknown"
REFUSED, LOST = PermanentError("No."), OutcomeUnknown("No answer.")


def paying(value=1, name="pay", **options):
    return flow(node(name, "probe.external", value=value, **options))


@pytest.fixture
def service(on_call):
    """A project's own node, which raises what is in `faults` in turn, and notes the key of each call."""

    class Service:
        changes = True

        def __init__(self):
            self.faults, self.keys, self.values = [], [], []

        def __call__(self, ctx, value):
            ctx.changes = self.changes
            self.keys.append(ctx.idempotency_key)
            self.values.append(value)
            if self.faults:
                raise self.faults.pop(0)
            return value

    on_call(made := Service())
    return made


def crash():
    with pytest.raises(Killed):
        work()
    let_leases_run_out()


def retried(flows, run_id, document=None):
    if document:
        flows.publish(document)
    control.retry(flows.user, run_id, Retry(mode="newest" if document else "continue"))
    drain()
    return flows.record(run_id)


@pytest.mark.parametrize(
    ("changes", "fault", "calls", "code"),
    [
        (False, TimeoutError(), 3, "failed"),
        (False, LOST, 1, UNKNOWN),
        (True, TimeoutError(), 1, UNKNOWN),
        (True, TemporaryError("Later."), 3, "failed"),
        (True, REFUSED, 1, "failed"),
        (True, OutcomeUnknown("No answer.", safe_for=3600), 3, UNKNOWN),
        (True, OutcomeUnknown("No answer.", safe_for=15), 2, UNKNOWN),  # the attempts come at 0, 10 and 30 s
    ],
)
def test_what_a_node_raises(flows, service, changes, fault, calls, code):
    service.changes, service.faults = changes, [fault] * 3
    assert (flows.run(paying())["error_code"], len(service.keys)) == (code, calls)


def test_a_crash_repeats_the_step_with_its_key_and_the_record_says_so(flows, service):
    service.faults = [Killed]
    run_id = flows.start(flow(*paying()["nodes"], node("next", "probe.external")))
    crash()
    drain()
    run = flows.record(run_id)
    assert (run["status"], service.keys[0]) == ("succeeded", service.keys[1])
    assert [each["logs"] for each in run["steps"]] == [[], [REPEATED], []]


def test_a_refusal_after_a_crash_does_not_say_that_the_first_call_failed(flows, service):
    service.faults = [Killed, REFUSED]
    run_id = flows.start(paying())
    crash()
    drain()
    assert flows.record(run_id)["error_code"] == UNKNOWN


@pytest.mark.parametrize("retry", [None, {"attempts": 3}])
def test_once_fails_after_a_crash_and_a_person_may_send_it_again(flows, service, retry):
    service.faults, service.changes = [Killed], False
    run_id = flows.start(paying(once=True, retry=retry))
    crash()
    drain()
    run = flows.record(run_id)
    assert (run["error_code"], len(service.keys), step(run, "pay")["input"]) == (UNKNOWN, 1, {"value": 1})
    assert "only once" in run["error"]
    assert (retried(flows, run_id)["status"], service.keys[1:]) == ("succeeded", service.keys[:1])


@pytest.mark.parametrize("commits_first", [True, False])
@pytest.mark.parametrize("fatal", range(7))
def test_once_is_never_twice_at_whichever_commit_the_worker_dies(flows, service, monkeypatch, fatal, commits_first):
    save, count = committer.save, iter(range(99))

    def save_or_die(changes):
        dies = next(count) == fatal
        refused = save(changes) if commits_first or not dies else None
        if dies:
            raise Killed
        return refused

    monkeypatch.setattr(committer, "save", save_or_die)
    pay = node("pay", "probe.external", value="{{ $json }}", once=True, on_error="skip")
    run_id = flows.start(flow(node("loop", "core.for_each"), pay), [1, 2, 3])
    crash()
    drain()
    steps = [each for each in flows.record(run_id)["steps"] if each["node"] == "pay"]
    unknown = [each["input"]["value"] for each in steps if each["status"] == "failed"]
    assert sorted(set(service.values)) == service.values
    assert set(service.values + unknown) == {1, 2, 3}
    # Each item has a commit that marks its call as in flight, and the next records it.
    assert len(unknown) == (fatal % 2 == 1 if commits_first else fatal in (2, 4, 6))


def test_once_still_tries_again_what_was_refused(flows, service):
    service.faults = [TemporaryError("Later.")]
    assert statuses(flows.run(paying(once=True)), "pay") == ["failed", "succeeded"]


def test_once_is_only_for_a_node_that_calls_outside():
    [issue] = validate(flow(node("a", "probe.database", once=True)), config())
    assert (issue.code, "once is for nodes that call outside" in issue.message) == ("invalid-settings", True)


@pytest.mark.parametrize(
    ("changes", "faults", "value", "is_new"),
    [
        (True, [REFUSED], 2, True),
        (True, [TemporaryError("Later.")] * 3, 2, True),
        (False, [REFUSED], 2, True),
        (True, [REFUSED], 1, False),
        (True, [LOST], 2, False),
        (True, [OutcomeUnknown("No answer.", safe_for=3600), REFUSED], 2, False),
        (False, [TimeoutError(), REFUSED], 2, False),
    ],
)
def test_the_key_changes_only_for_a_changed_request_that_was_refused(flows, service, changes, faults, value, is_new):
    service.changes, service.faults = changes, list(faults)
    run_id = flows.run(paying())["id"]
    assert retried(flows, run_id, paying(value, retry={"attempts": 2}))["status"] == "succeeded"
    *before, last = service.keys
    assert (len(set(before)), last not in before) == (1, is_new)


def test_only_a_person_changes_the_key_and_it_then_lasts_through_crashes_and_backoffs(flows, service):
    service.faults = [TemporaryError("Later."), REFUSED, Killed, TemporaryError("Later.")]
    run_id = flows.run(paying("{{ now }}"))["id"]
    control.retry(flows.user, run_id, Retry())
    crash()
    drain()
    assert len(set(service.values)) == 5
    assert [service.keys.index(key) for key in service.keys] == [0, 0, 2, 2, 2]


def test_the_key_stays_after_a_run_has_lost_too_many_workers(flows, service):
    service.faults = [REFUSED, *[Killed] * MAX_LOSSES]
    run_id = flows.run(paying())["id"]
    control.retry(flows.user, run_id, Retry())
    for _ in range(MAX_LOSSES):
        crash()
    drain()
    assert flows.record(run_id)["error_code"] == "worker-lost"
    assert step(retried(flows, run_id, paying(2)), "pay")["logs"] == [REPEATED]
    assert len(set(service.keys)) == 1


def test_a_call_that_may_have_gone_through_gets_no_new_key_by_a_new_name(flows, service):
    service.faults = [LOST]
    run_id = flows.run(paying())["id"]
    with pytest.raises(Conflict, match='"pay" has run, but is renamed'):
        retried(flows, run_id, paying(name="charge"))


def test_the_key_of_a_database_node_never_changes(flows, service):
    """Called runs and approvals are found again by it."""
    service.faults = [REFUSED]
    run_id = flows.run(flow(node("a", "probe.database", value=1)))["id"]
    assert retried(flows, run_id, flow(node("a", "probe.database", value=2)))["status"] == "succeeded"
    assert service.keys[0] == service.keys[1]


@pytest.mark.parametrize(("faults", "code"), [([], None), ([LOST], UNKNOWN), ([REFUSED], UNKNOWN)])
def test_a_run_that_an_earlier_release_left_in_backoff_goes_on_with_its_key(flows, service, faults, code):
    """Its position does not say how the first attempt failed, so that may have gone through."""
    service.faults = [TemporaryError("No answer."), *faults]
    run_id = flows.start(paying())
    work()
    position = json.loads(Run.objects.get().position)
    del position["calls"]
    Run.objects.update(position=json.dumps(position))
    drain()
    assert (flows.record(run_id)["error_code"], len(service.keys)) == (code, 2)
    if code:
        retried(flows, run_id, paying(2))
    assert len(set(service.keys)) == 1


def test_steady_now_stays_the_first_attempts_start(flows, service):
    service.faults = [TemporaryError("Later."), REFUSED]
    run_id = flows.run(flow(node("pay", "probe.steady", value="{{ now }}")))["id"]
    retried(flows, run_id)
    assert (len(service.values), len(set(service.values)), len(set(service.keys))) == (3, 1, 1)


def test_a_call_that_succeeds_costs_one_commit_and_once_another(flows, endpoint, monkeypatch):
    def cost(method, calls, **options):
        nodes = [node(f"n{n}", "http.request", url=endpoint.url, method=method, **options) for n in range(calls)]
        claims = transitions.claim_one(flows.start(flow(*nodes)))
        commits.clear()
        with CaptureQueriesContext(connection) as queries:
            execute(claims, lambda: False)
        return len(commits), len(queries)

    commits, save = [], committer.save
    monkeypatch.setattr(committer, "save", lambda changes: commits.append(1) or save(changes))
    cost("GET", 1)  # fills the caches
    assert cost("POST", 3) == cost("GET", 3)
    assert (cost("POST", 3)[0], cost("POST", 3, once=True)[0]) == (4, 7)
