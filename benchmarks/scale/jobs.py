"""Jobs of a given size. Each times the part that its row names, and checks what came of it."""

from itertools import count
from typing import Any
from uuid import UUID, uuid4

from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import F

import automations
from automations.models import Flow, Listener, Run, Version
from automations.runs import clock
from automations.values import Json, decode
from benchmarks.limits.trials import chain, node
from benchmarks.scale.site import MOST_SECONDS, Site
from benchmarks.workloads import expect
from devtools.processes import wait_for

ADD = node("core.constant", value="{{ add $json 1 }}")
REVIEW = node("core.human_in_loop")
_numbers = count()


def _file(*nodes: Json) -> Json:
    return chain(*nodes, name=f"flow-{next(_numbers)}")


def _publish(site: Site, *nodes: Json) -> str:
    return str(site.rest("files/import/", {"file": _file(*nodes), "publish": True})["id"])


def _start(site: Site, flow: str, payload: Json) -> str:
    return str(site.rest(f"flows/{flow}/run/", {"input": payload})["run_id"])


def _output(run_id: str, status: str = "succeeded") -> Json:
    run = Run.objects.filter(pk=run_id)
    wait_for(run.filter(status__in=[status, "failed"]).exists, "the run", MOST_SECONDS)
    found = run.get()
    expect(found.status, status, f"status, as {found.error}")
    return decode(found.output)


def _until_none(**which: Any) -> None:
    wait_for(lambda: not Run.objects.filter(**which).exists(), "the runs", MOST_SECONDS, every=0.05)


def _until_all_succeed(runs: int, **which: Any) -> None:
    _until_none(status__in=["pending", "running", "waiting"], **which)
    expect(Run.objects.filter(status="succeeded", **which).count(), runs, "number of runs that succeeded")


def _backlog(site: Site, flow: str, runs: int) -> None:
    with transaction.atomic():
        for number in range(runs):
            automations.start(flow, number, user=site.user)
    _until_none(flow=flow, status__in=["pending", "running"])


def _long(nodes: int) -> list[Json]:
    """Each node reads the one before it by name, in words of its own, so that no cache has seen them."""
    first = next(_numbers)
    adding = f"{{{{ add steps.n%d.value (sub {first + 1} {first}) }}}}"
    return [ADD, *(node("core.constant", value=adding % index) for index in range(1, nodes - 1))]


def validate(site: Site, nodes: int) -> None:
    file = _file(*_long(nodes))
    with site.timed():
        expect(site.mcp("validate_flow", file=file), {"valid": True, "issues": []}, "verdict")


def publish(site: Site, nodes: int) -> None:
    with site.timed():
        flow = _publish(site, *_long(nodes))
    expect(len(site.rest(f"flows/{flow}/versions/1/")["file"]["nodes"]), nodes, "number of nodes")


def run(site: Site, nodes: int) -> None:
    flow = _publish(site, *_long(nodes))
    with site.timed():
        expect(site.mcp("run_flow", flow=flow, input=1, wait_seconds=60)["output"], {"value": nodes}, "output")


def read(site: Site, nodes: int) -> None:
    _output(run_id := _start(site, _publish(site, *_long(nodes)), 1))
    with site.timed():
        expect(len(site.rest(f"runs/{run_id}/")["steps"]), nodes, "number of steps")
        site.rest(f"runs/{run_id}/map/")


def loop(site: Site, items: int) -> None:
    flow = _publish(site, node("core.for_each", max_items=items), ADD)
    (given := site.folder / "input.json").write_text(str(list(range(items))))
    with site.timed():
        record = site.cli("run", flow, "--input", f"@{given}")
    expect(record["output"]["results"], [{"value": n + 1} for n in range(items)], "results")
    expect(len(record["steps"]), items + 2, "number of steps")


def lists(site: Site, items: int) -> None:
    by = "{{ $json.n }}"
    flow = _publish(
        site,
        node("list.map", value={"n": "{{ $json }}"}),
        node("list.sort", by=by, descending=True),
        node("list.unique", by=by),
        node("list.filter", left=by, operator="in", right="{{ trigger }}"),
        node("list.compare", before="{{ steps.n1.items }}", by=by),
        node("list.group", items="{{ $json.same }}", by=by, totals={"n": {"operation": "max", "of": by}}),
        node("list.aggregate", totals={"sum": {"operation": "sum", "of": by}}),
    )
    numbers = [n * 7_919 % items for n in range(items)]
    with site.timed():
        expect(_output(_start(site, flow, numbers)), {"sum": sum(numbers)}, "sum")


def payload(site: Site, size: int) -> None:
    passing = [node("core.set", values={"a": 1}, keep=True)] * 5
    _publish(site, node("trigger.http", path=(path := uuid4().hex), auth="none"), *passing)
    body = {"rows": [{"id": 10**6 + n, "text": "é" * 5} for n in range(size // 35)]}
    with site.timed():
        outputs = [_output(run_id) for run_id in [site.webhook(path, body) for _ in range(10)]]
    expect(outputs, [body | {"a": 1}] * 10, "outputs")


def waiting_loop(site: Site, items: int) -> None:
    flow = _publish(site, node("core.for_each"), node("core.call_flow", flow=_publish(site, ADD), input="{{ $json }}"))
    with site.timed():
        results = _output(_start(site, flow, list(range(items))))["results"]
    expect([each["value"] for each in results], [{"value": n + 1} for n in range(items)], "results")


def call(site: Site, items: int) -> None:
    flow = _publish(site, node("core.call_flow", flow=_publish(site, ADD), items="{{ $json }}", concurrency=200))
    with site.timed():
        outputs = _output(_start(site, flow, list(range(items))))["value"]
    expect(outputs, [{"value": n + 1} for n in range(items)], "outputs")


def approve_items(site: Site, items: int) -> None:
    flow = _publish(site, REVIEW)
    with site.timed():
        _output(run_id := _start(site, flow, list(range(items))), "waiting")
        site.cli("approvals", "approve", "--run", run_id)
        expect(_output(run_id)["approved"], list(range(items)), "items")


def approve_runs(site: Site, runs: int) -> None:
    _backlog(site, flow := _publish(site, REVIEW), runs)
    ids = [each["id"] for each in site.cli("approvals", "list", "--flow", flow, "--limit", str(runs))]
    with site.timed():
        site.rest("approvals/approve/", {"ids": ids})
        _until_all_succeed(runs, flow=flow)


def cancel(site: Site, runs: int) -> None:
    _backlog(site, flow := _publish(site, node("core.delay", seconds=3_600)), runs)
    with site.timed():
        site.page(f"/admin/automations/run/?flow={flow}", action="cancel", select_across=1, _selected_action=uuid4())
    expect(Run.objects.filter(flow=UUID(flow), status="cancelled").count(), runs, "number of cancelled runs")


def replay(site: Site, runs: int) -> None:
    _backlog(site, flow := _publish(site, *[ADD] * 5), runs)
    with site.timed():
        report = site.rest(f"flows/{flow}/replay/", {"file": _file(*[ADD] * 6), "last": runs})
    expect(report["different"], runs, "number of runs that differ")


def schedules(site: Site, flows: int) -> None:
    """Copies of one published flow, as publishing each would take minutes."""
    first = _publish(site, node("trigger.schedule", cron="0 0 1 1 *"), node("core.constant", value=1))
    flow = Flow.objects.values().get(pk=first)
    version, timer = (each.objects.values().get(flow=flow["id"]) for each in (Version, Listener))
    ids, now = [uuid4() for _ in range(flows)], clock.now()
    Flow.objects.bulk_create(
        Flow(**flow | {"id": each, "name": first + each.hex, "published_id": None}) for each in ids
    )
    Version.objects.bulk_create(Version(**version | {"id": each, "flow_id": each}) for each in ids)
    Flow.objects.filter(name__startswith=first).update(published=F("id"))
    Listener.objects.bulk_create(Listener(**timer | {"id": None, "flow_id": each, "next_at": now}) for each in ids)
    with site.timed():
        wait_for(lambda: not Listener.objects.filter(next_at=now).exists(), "the schedules", MOST_SECONDS, every=0.05)
        _until_all_succeed(flows, origin="schedule", created_at__gte=now)


def delete(site: Site, rows: int) -> None:
    Group.objects.bulk_create(Group(name=str(number)) for number in range(rows))
    flow = _publish(site, node("trigger.record", model="auth.group"))
    with site.timed():
        Group.objects.all().delete()
        _until_all_succeed(rows, flow=flow)
    site.rest(f"flows/{flow}/disable/", {})
