"""`automations up`, on whichever profile is under test."""

import json
import re
import shlex
import signal
import subprocess
import sys
from functools import partial

import pytest
import urllib3

from devtools.processes import is_listening, wait_for
from tests.building import flow, node, statuses
from tests.processes.site import ROOT


def test_the_readme_first_steps(site):
    up = site.serve("up", "--load", str(ROOT / "examples"))
    link = wait_for(lambda: re.search(r"http\S+/sign-in/\S+", up.log.read_text()), "the link")[0]
    curl = re.search(r"^curl .*", (ROOT / "README.md").read_text(), re.MULTILINE)[0].replace("9321", str(site.port))
    run_id = json.loads(subprocess.run(shlex.split(curl), capture_output=True, timeout=30).stdout)["run_id"]
    assert site.wait(run_id)["output"] == {"text": "Order 7 needs a look"}
    assert site.ask("run", "Invoice total")["output"] == {"net": 32.5, "gross": 39.0}
    assert [each["name"] for each in site.ask("flow", "list") if not each["enabled"]] == ["Feed digest"]
    assert 'Published "Feed digest", disabled' in up.log.read_text()

    signed_in = urllib3.request("GET", link, redirect=False)
    cookie = "; ".join(each.partition(";")[0] for each in signed_in.headers.getlist("set-cookie"))
    page = urllib3.request("GET", site.url + signed_in.headers["location"], headers={"Cookie": cookie})
    assert "Large orders" in page.data.decode()
    assert urllib3.request("GET", link, redirect=False).status == 403
    assert urllib3.request("GET", f"{site.url}/static/admin/css/base.css").status == 200
    odd_charset = {"Content-Type": "text/plain; a*=idna''%41"}
    assert urllib3.request("POST", f"{site.url}/webhook/orders", headers=odd_charset).status == 400

    assert up.stop(signal.SIGINT) == 0
    assert not is_listening(site.port)


def test_a_chunked_body_a_backoff_and_a_run_from_another_process(site, endpoint):
    endpoint.reply("/", 503)
    call = node("call", "http.request", url=endpoint.url, retry={"delay_seconds": 0.1})
    post = site.webhook(flow(node("in", "trigger.http", path="a"), call))
    site.serve("up")
    run = site.wait(post(body=iter([b'{"a"', b": 1}"])))
    assert (run["trigger"]["body"], statuses(run, "call")) == ({"a": 1}, ["failed", "succeeded"])
    assert site.wait(site.ask("run", "Test", "--no-wait")["id"])["output"]["status"] == 200


def test_a_run_outlives_the_killing_of_everything(site, endpoint):
    calls = [node(name, "http.request", url=f"{endpoint.url}/{name}") for name in ("first", "held")]
    post = site.webhook(flow(node("in", "trigger.http", path="a"), *calls))
    up = site.serve("up")
    run_id = post()
    wait_for(lambda: "/held" in endpoint.paths, "the second call")
    up.kill()
    endpoint.release.set()
    wait_for(lambda: not is_listening(site.port), "the port to close")
    site.serve("up")
    site.wait(run_id)
    assert endpoint.paths == ["/first", "/held", "/held"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a process that its parent has died.")
def test_nothing_stays_when_up_alone_is_killed(site):
    up = site.serve("up")
    site.wait(site.ask("run", site.file(flow(node("a"))), "--no-wait")["id"])
    session = ["-s", str(up.popen.pid)]
    up.stop(signal.SIGKILL)
    try:
        # Any state but a zombie's, which a container's first process may never collect.
        living = partial(subprocess.run, ["pgrep", "-r", "D,R,S,T", *session], capture_output=True)
        wait_for(lambda: living().returncode == 1, "its children to end")
    finally:
        subprocess.run(["pkill", "-KILL", *session])


def test_an_event_and_a_schedule_start_flows_and_a_flow_answers(site):
    site.webhook(
        flow(node("in", "trigger.http", path="a", auth="none"), node("out", "http.respond", text="Hi {{ $json }}"))
    )
    for name, trigger in [("event", {"event": "ping"}), ("schedule", {"cron": "* * * * * *"})]:
        site.ask("import", site.file(flow(node("in", f"trigger.{name}", **trigger), name=name)), "--publish")
    site.serve("up")
    site.ask("emit", "ping")
    for name in ("event", "schedule"):
        wait_for(partial(site.ask, "runs", "list", "--flow", name, "--status", "succeeded"), name)
    answer = urllib3.request("POST", f"{site.url}/webhook/a", json="Ana")
    assert (answer.status, answer.data, answer.headers["content-security-policy"]) == (200, b"Hi Ana", "sandbox")
