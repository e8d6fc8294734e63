"""The wheel, installed with no extra into a fresh environment that holds Django and psycopg2."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import django
import pytest
import urllib3

from automations.extras import is_installed
from automations.graph.registry import NODE_TYPES
from automations.limits import MB
from devtools import site as any_site
from devtools.processes import wait_for
from tests.building import flow, node
from tests.processes.site import ROOT

MOST_PACKAGES, MOST_BYTES = 45, 100 * MB

_LIST = """
import importlib.metadata, json
size = lambda each: sum(file.locate().stat().st_size for file in each.files if file.suffix != ".pyc")
print(json.dumps({each.name: [each.version, size(each)] for each in importlib.metadata.distributions()}))
"""
TRANSFORM = node("sum", "core.transform", expression="1 + 1")


def _run(*command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    def __init__(self, folder):
        self.bin = folder / "venv/bin"
        _run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
        _run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
        self.before = self._install(f"django=={django.__version__}", "psycopg2-binary")
        self.after = self._install(*folder.glob("*.whl"))

    def _install(self, *packages):
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python"]
        _run("env", "-u", "PYTHONPATH", *pip, "install", "--quiet", "--no-compile", *packages)
        return json.loads(_run(self.bin / "python", "-I", "-c", _LIST))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def plain(environment, tmp_path_factory):
    """One running `up` for all tests that only ask it things."""
    env = {"PYTHONPATH": "", "AUTOMATIONS_METRICS_SECRET": "s3cret"}
    with any_site.Site(tmp_path_factory.mktemp("site"), env, environment.bin / "automations") as site:
        site.serve("up")
        yield site


def test_it_stays_in_the_budget_and_changes_neither_django_nor_its_driver(environment):
    added = {name: size for name, (_, size) in environment.after.items() if name not in environment.before}
    print(f"{len(added)} packages, {sum(added.values()) / MB:.1f} MB")
    assert environment.before.items() <= environment.after.items()
    assert not [name for name in added if "psycopg" in name]
    assert len(added) <= MOST_PACKAGES, sorted(added)
    assert sum(added.values()) <= MOST_BYTES, added


def test_run_and_up_work_with_celerys_own_beat(plain):
    order = '{"body": {"id": 7, "total": 250}}'
    run = plain.ask("run", str(ROOT / "examples/large-orders.json"), "--input", order)
    assert run["output"] == {"text": "Order 7 needs a look"}

    mail = node("mail", "email.send", to="a@example.com", subject="Hi", text="Hello")
    each_second = flow(node("in", "trigger.schedule", cron="* * * * * *"), node("csv", "csv.read", source="a\n1"), mail)
    saved = plain.api("files/import/", {"file": each_second, "publish": True}).json()
    wait_for(lambda: plain.api(f"runs/?flow={saved['id']}&status=succeeded").json()["results"], "a run", every=0.2)
    plain.api(f"flows/{saved['id']}/disable/", {})
    assert any("Hello" in path.read_text() for path in (plain.folder / "data/mail").iterdir())

    for path in ("sign-in/", "static/automations/editor/editor.js", "api/v1/schema/"):
        assert urllib3.request("GET", f"{plain.url}/{path}").status == 200
    assert "Traceback" not in (plain.folder / "0.log").read_text()


def test_nodes_are_listed_and_name_their_extra(plain):
    listed = {each["name"] for each in plain.api("node-types/").json()["results"]}
    needy = {name: each.extra for name, each in NODE_TYPES.items() if each.extra and name in listed}
    assert set(needy.values()) == {"ai", "browser", "code", "documents", "oauth", "sql"}

    def said(*nodes):
        return " ".join(
            each["message"] for each in plain.api("files/validate/", {"file": flow(*nodes)}).json()["issues"]
        )

    for name, extra in needy.items():
        assert f'pip install ".[{extra}]"' in said(node("a", name))
    model = {"provider": "openai", "model": "small", "api_key": "KEY"}
    for whole, extra in [
        (node("a", "agent.ask", **model, prompt="Hello?", schema={"type": "object"}), "ai"),
        (node("a", "text.template", template="Hi"), "documents"),
        (node("a", "email.send", to="a@example.com", subject="Hi", html="<p>Hello</p>"), "documents"),
    ]:
        assert said(whole).endswith(f'pip install ".[{extra}]"')
        assert "ModuleNotFoundError" not in said(whole)


def test_pages_and_doctor_name_their_extra(plain):
    for path, extra in [("metrics", "metrics"), ("api/v1/docs/", "api-docs")]:
        answer = urllib3.request("GET", f"{plain.url}/{path}", headers={"Authorization": "Bearer s3cret"})
        assert (answer.status, f".[{extra}]" in answer.data.decode()) == (501, True)
    assert ".[metrics]" in json.dumps(plain.ask("doctor", exit_code=1))


@pytest.mark.parametrize(
    ("command", "env", "extra"),
    [
        ("mcp", {}, "mcp"),
        ("desktop", {}, "desktop"),
        ("web", {"DATABASE_URL": "postgresql://127.0.0.1:0/a", "REDIS_URL": "redis://127.0.0.1:0"}, "server"),
        ("up", {"LOG_FORMAT": "json"}, "server"),
        ("up", {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:0"}, "tracing"),
        ("up", {"AUTOMATIONS_TRACING": "true"}, "tracing"),
    ],
)
def test_commands_name_their_extra(plain, monkeypatch, command, env, extra):
    monkeypatch.setattr(plain, "env", plain.env | env)
    done = plain.command(command)
    assert (done.returncode > 0, f".[{extra}]" in done.stderr, "Traceback" in done.stderr) == (True, True, False)


@pytest.mark.skipif(not is_installed("django_celery_beat"), reason="It makes the database with django-celery-beat.")
def test_a_database_that_was_made_with_every_extra_opens(environment, tmp_path):
    with any_site.Site(tmp_path, {}) as full:
        full.serve("up")
        saved = full.api("files/import/", {"file": flow(TRANSFORM), "publish": True}).json()
        with closing(sqlite3.connect(tmp_path / "data/automations.sqlite3")) as database:
            wait_for(lambda: database.execute("SELECT 1 FROM django_celery_beat_periodictask").fetchall(), "beat")

    with any_site.Site(tmp_path, {"PYTHONPATH": ""}, environment.bin / "automations") as site:
        site.serve("up")
        [listed] = site.ask("flow", "list")
        assert 'pip install ".[code]"' in listed["problems"][0]
        file = site.api(f"flows/{saved['id']}/draft/").json()["file"]
        assert file["nodes"][1]["settings"] == TRANSFORM["settings"]
        assert "missing-extra" in site.api(f"flows/{saved['id']}/outline/", {"file": file}).data.decode()

        signed_in = urllib3.request("GET", site.ask("sign-in")["sign_in"], redirect=False)
        cookie = "; ".join(each.partition(";")[0] for each in signed_in.headers.getlist("set-cookie"))
        for page in ("", "automations/flow/", "automations/role/add/", "auth/user/1/change/"):
            answer = urllib3.request("GET", f"{site.url}/admin/{page}", headers={"Cookie": cookie}, redirect=False)
            assert answer.status == 200, page
        wait_for(lambda: urllib3.request("GET", f"{site.url}/healthz").json()["ticks"], "a tick", every=0.2)
