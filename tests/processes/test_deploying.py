"""What an operator does with the server profile."""

import json
import subprocess
import sys

import urllib3
import yaml
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from devtools.processes import wait_for
from devtools.servers import Pooler, find_program
from tests.building import flow, node
from tests.conftest import need
from tests.processes.site import PROGRAM, ROOT

HOOK = node("in", "trigger.http", path="a")


def compose_config(folder, env):
    (folder / "docker-compose.yml").write_text((ROOT / "docker-compose.yml").read_text())
    (folder / ".env").write_text(env)
    command = [find_program("docker-compose"), "config"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


def test_the_compose_file_as_local_processes(site, postgres, redis):
    need("docker-compose")
    assert "Set it in .env" in compose_config(site.folder, "").stderr
    services = yaml.safe_load(compose_config(site.folder, f"POSTGRES_PASSWORD=a@b\nSECRET_KEY={'k' * 50}").stdout)
    here = {
        "automations@postgres:5432/automations": postgres.create("compose").removeprefix("postgresql://"),
        "redis:6379": f"127.0.0.1:{redis.port}",
        "0.0.0.0": "127.0.0.1",
        "9321": str(site.port),
        '"postgres", "--port", "5432"': f'"127.0.0.1", "--port", "{postgres.port}"',
        '"redis", "-p", "6379"': f'"127.0.0.1", "-p", "{redis.port}"',
    }
    text = json.dumps(services["services"])
    for there, local in here.items():
        text = text.replace(there, local)
    services = json.loads(text)
    of_the_image = {"PATH": f"{PROGRAM.parent}:/usr/bin", "AUTOMATIONS_DATA": str(site.folder / "data")}

    def is_healthy(name):
        command = services[name]["healthcheck"]["test"][1:]
        return subprocess.run(command, env=site.env, capture_output=True).returncode == 0

    def start(name):
        site.env = of_the_image | services[name]["environment"]
        return site.spawn(*services[name]["command"])

    assert start("migrate").popen.wait(90) == 0
    assert [is_healthy(name) for name in ("postgres", "redis", "web")] == [True, True, False]
    for name in ("web", "worker", "beat"):
        start(name)
        wait_for(lambda: is_healthy(name), name, 60)  # noqa: B023
    assert site.wait(site.webhook(flow(HOOK, node("a", n=1)))())["output"] == {"n": 1}
    assert urllib3.request("GET", site.ask("sign-in")["sign_in"], redirect=False).status == 302


def test_safe_pages_and_a_health_check(site, postgres):
    site.env["AUTOMATIONS_BASE_URL"] = "https://flows.example.com"
    check = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    subprocess.run(check, env=site.env, check=True)
    site.serve("web", "--processes", "1")

    def get(path, **headers):
        return urllib3.request("GET", site.url + path, headers=headers, redirect=False, timeout=20)

    page = get("/sign-in/", **{"X-Forwarded-Proto": "https"})
    assert (get("/sign-in/").status, page.status, "Secure" in page.headers["set-cookie"]) == (301, 200, True)
    assert get("/healthz", Host="a-load-balancer").json() == {"database": True, "ticks": False}
    postgres.stop()
    down = get("/healthz").status
    postgres.start()
    assert (down, get("/healthz").status) == (503, 200)


def test_a_named_queue_with_spans_and_logs(site, endpoint):
    site.env |= {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    site.env |= {"AUTOMATIONS_QUEUES": "heavy", "LOG_FORMAT": "json", "LOG_LEVEL": "info"}
    sorry = node("sorry", "core.fail", message="private")
    post = site.webhook(flow(HOOK, node("nap", "core.delay", seconds=0.2), sorry, queue="heavy"))
    site.serve("web", "--processes", "1")
    worker = site.spawn(PROGRAM, "worker", "--processes", "1", "--queue", "heavy")
    run_id = post()
    site.wait(run_id, "failed")

    def tree():
        sent = (ExportTraceServiceRequest.FromString(call.body) for call in endpoint.calls)
        spans = [span for each in sent for part in each.resource_spans for span in part.scope_spans[0].spans]
        names = {span.span_id: span.name for span in spans}
        return len(spans) == 6 and sorted((names.get(s.parent_span_id, ""), s.name, s.status.code) for s in spans)

    assert wait_for(tree, "the spans") == [
        ("", "webhook", 0),
        ("Test", "nap", 0),
        ("Test", "sorry", 2),
        ("trigger webhook", "Test", 0),
        ("trigger webhook", "Test", 0),
        ("webhook", "trigger webhook", 0),
    ]
    assert not any(b"private" in call.body for call in endpoint.calls)
    wait_for(lambda: "now failed" in worker.log.read_text(), "the log line")
    lines = [json.loads(line) for line in worker.log.read_text().splitlines() if run_id in line]
    assert [(line["run"], line["node"], line["status"]) for line in lines][-1] == (run_id, "sorry", "failed")


def test_a_backup_restored_behind_a_pooler_with_a_new_key(site, postgres, endpoint):
    need("pgbouncer")
    site.command("secret", "set", "KEY", "--host", "127.0.0.1", input="s3cret")
    call = node("call", "http.request", url=endpoint.url, auth={"type": "bearer", "secret": "KEY"})
    run = site.ask("run", site.file(flow(node("ask", "core.human_in_loop"), call)))

    dump, restored = site.folder / "automations.dump", postgres.create("restored")
    subprocess.run([find_program("pg_dump"), "-Fc", "-f", dump, site.env["DATABASE_URL"]], check=True)
    subprocess.run([find_program("pg_restore"), "--no-owner", "-d", restored, dump], check=True)
    pooler = site.enter_context(Pooler(postgres))
    site.env["DATABASE_URL"] = restored.replace(str(postgres.port), str(pooler.port))
    site.env |= {"DATABASE_POOLER": "true", "AUTOMATIONS_ENCRYPTION_KEYS": "a new key"}
    site.ask("secret", "rotate-keys")
    site.env["SECRET_KEY"] = "no longer the old one"

    processes = site.everything()
    site.ask("approvals", "approve", "--run", run["id"])
    site.wait(run["id"])
    assert endpoint.calls[0].headers["authorization"] == "Bearer s3cret"
    post = site.webhook(flow(HOOK, node("keep", "state.set", key="a", value=1), node("nap", "core.delay", seconds=0.1)))
    for run_id in [post() for _ in range(30)]:
        site.wait(run_id)
    assert not [each.log.read_text() for each in processes if "Traceback" in each.log.read_text()]
