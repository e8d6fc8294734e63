"""Waits against whatever ends them, with real web and worker processes on PostgreSQL."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from devtools.processes import wait_for
from tests.building import flow, node, order, statuses, step

RUNS = 30
DONE = ("succeeded", "cancelled", "failed")


@pytest.fixture
def site(site):
    site.serve("web", "--processes", "2")
    site.beat()
    site.worker()
    site.worker()
    site.api("runs/")
    return site


def start(site, *nodes, name="Test", count=RUNS):
    site.ask("import", site.file(flow(*nodes, name=name)), "--publish")
    return [site.api(f"flows/{name}/run/", {"input": n}).json()["run_id"] for n in range(count)]


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def approvals(site, count, status="pending"):
    def listed():
        rows = site.api(f"approvals/?status={status}&limit=500").json()["results"]
        return len(rows) == count and rows

    return wait_for(listed, "the approvals")


def ended(site, run_id):
    return wait_for(lambda: (run := site.record(run_id))["status"] in DONE and run, "the run's end")


def test_of_two_deciders_one_wins_and_the_run_goes_on_once(site):
    runs = start(site, node("ask", "core.human_in_loop", items=[1, 2]), count=15)
    rows, won = approvals(site, 30), {}
    for run_id in runs:
        # Both items at once too, so that the last two decisions race to wake the run.
        tries = [(row["id"], verb) for row in rows if row["run"] == run_id for verb in ("approve", "reject")]
        answers = together(*(lambda each=each: site.api("approvals/{}/{}/".format(*each), {}) for each in tries))
        assert sorted(each.status for each in answers[:2]) == sorted(each.status for each in answers[2:]) == [200, 409]
        won[run_id] = {each.json()["item"]: each.json()["status"] for each in answers if each.status == 200}
    for run_id in runs:
        run = site.wait(run_id)
        assert statuses(run, "ask") == ["succeeded"]
        assert {item: verdict for verdict, items in run["output"].items() for item in items} == won[run_id]


def test_a_decision_counts_exactly_if_it_was_accepted_before_the_timeout(site):
    start(site, node("ask", "core.human_in_loop", timeout_seconds=4))
    rows = sorted(approvals(site, RUNS, "all"), key=lambda row: row["expires_at"])

    def approve(index):
        offset = -1 if index == 0 else 0.2 if index == 1 else -0.002 * index
        time.sleep(max(datetime.fromisoformat(rows[index]["expires_at"]).timestamp() + offset - time.time(), 0))
        return site.api(f"approvals/{rows[index]['id']}/approve/", {}).status

    answers = together(*(lambda index=index: approve(index) for index in range(RUNS)))
    assert set(answers) == {200, 409}
    for row, answer in zip(rows, answers, strict=True):
        assert bool(site.wait(row["run"])["output"]["approved"]) == (answer == 200)
        assert site.api(f"approvals/{row['id']}/").json()["timed_out"] == (answer == 409)


def test_no_signal_is_lost_on_a_run_that_is_about_to_wait(site):
    start(site, node("wait", "core.wait_for_signal", key="{{ $json }}"), count=0)
    pauses = random.Random(1)

    def start_and_signal(n):
        run_id = site.api("flows/Test/run/", {"input": n}).json()["run_id"]
        time.sleep(pauses.uniform(0, 0.06))
        site.api("signals/", {"key": n, "payload": n})
        return run_id

    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(start_and_signal, range(90)))
    assert [site.wait(run_id)["output"] for run_id in runs] == [{"payload": n} for n in range(90)]


def test_a_cancel_against_each_kind_of_wait(site):
    start(site, node("wait", "core.wait_for_signal", key="child {{ $json }}"), name="Child", count=0)
    waits = {
        "delay": node("wait", "core.delay", seconds=3600),
        "approval": node("wait", "core.human_in_loop"),
        "signal": node("wait", "core.wait_for_signal", key="signal {{ $json }}"),
        "child": node("wait", "core.call_flow", flow="Child", items=["{{ $json }}"] * 3),
    }
    pauses, outcomes = random.Random(2), Counter()
    for kind, wait in waits.items():
        runs = start(site, wait, node("after", "probe.add_group", name="{{ $execution.id }}"), name=kind, count=12)
        for n, run_id in enumerate(runs):
            site.wait(run_id, "waiting")
            release = {"delay": f"runs/{run_id}/end-delay/"}.get(kind, "signals/")
            if kind == "approval":
                release = f"approvals/{site.api(f'approvals/?run={run_id}').json()['results'][0]['id']}/approve/"
            body = {"key": f"{kind} {n}"} if release == "signals/" else {}

            def cancel(run_id=run_id):
                time.sleep(pauses.uniform(0, 0.3) ** 2)
                return site.api(f"runs/{run_id}/cancel/", {}).status

            released, answer = together(lambda path=release, body=body: site.api(path, body).status, cancel)
            run = ended(site, run_id)
            assert released in (200, 409)
            assert (answer, run["status"]) in [(200, "cancelled"), (409, "succeeded")]
            assert "waiting" not in statuses(run, "wait")
            assert order(run) == ["start", "wait", "after"][: 3 if answer == 409 else len(order(run))]
            outcomes[run["status"]] += 1
    assert outcomes["cancelled"]
    wait_for(lambda: all(run["status"] in DONE for run in site.api("runs/?limit=500").json()["results"]), "children")
    assert site.api("approvals/").json()["results"] == []
    assert not any("eadlock" in log.read_text() for log in site.folder.glob("*.log"))


def test_children_spread_over_the_workers_and_come_back_in_order(site, endpoint):
    call = node("call", "http.request", url=endpoint.url + "/{{ $json }}")
    start(site, call, node("out", n="{{ trigger }}"), name="Child", count=0)
    runs = start(site, node("all", "core.call_flow", flow="Child", items=list(range(60)), concurrency=8), count=3)
    for run_id in runs:
        assert step(site.wait(run_id), "all")["output"]["value"] == [{"n": n} for n in range(60)]
    assert Counter(endpoint.paths) == {f"/{n}": 3 for n in range(60)}
