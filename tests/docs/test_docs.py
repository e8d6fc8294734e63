import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
import urllib3

from devtools.processes import Process, free_port, is_listening, wait_for
from tests.docs.following import follow, page
from tests.processes.site import PROGRAM, ROOT, Site


def test_the_reference_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, "-m", "devtools.reference", tmp_path], cwd=ROOT, check=True)
    stale = [made.name for made in tmp_path.iterdir() if made.read_text() != page(f"reference/{made.name}")]
    assert (len(list(tmp_path.iterdir())), stale) == (5, []), "Run `make docs`."


def test_every_link_leads_somewhere():
    def anchors(path):
        return {
            re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", path.read_text(), re.M)
        }

    for source in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text()):
            target = source.parent / name if name else source
            assert target.exists(), (source.name, name)
            assert not anchor or anchor in anchors(target), (source.name, name, anchor)


def test_the_tutorial(tmp_path):
    with Site(tmp_path, {}) as site:
        text = (
            page("tutorial.md")
            .replace("9321", str(site.port))
            .replace("automations up\n", f"automations up --port {site.port}\n")
        )
        env = site.env | {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
        follow(text, tmp_path, env, site, lambda: wait_for(lambda: is_listening(site.port), "up"))


@pytest.fixture
def sources(tmp_path):
    """A repository of what would be committed."""
    ignored = shutil.ignore_patterns(".*venv", ".git", ".*_cache", ".hypothesis", "node_modules", "__pycache__")
    copy = shutil.copytree(ROOT, tmp_path / "sources", ignore=ignored)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "--all"], ["commit", "--message", "All"]):
        subprocess.run([*git, *words], cwd=copy, check=True, capture_output=True)
    return copy


def test_a_new_project_follows_the_docs_with_the_wheel_and_from_git(tmp_path, sources, redis):
    (project := tmp_path / "project").mkdir()
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AUTOMATIONS_", "DJANGO_", "PYTHONPATH"))
    }
    env |= {
        "PATH": f"{tmp_path / 'venv/bin'}{os.pathsep}{os.environ['PATH']}",
        "REDIS_URL": redis.url(),
        "COLUMNS": "120",
    }

    def run(*command, cwd=project):
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=400)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=sources)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run("pip", "install", "--quiet", "--no-compile", f"{next(sources.glob('dist/*.whl'))}[api-docs]")
    run("django-admin", "startproject", "mysite", ".")
    with ExitStack() as stack:
        for name in ("installing.md", "writing-nodes.md"):
            follow(page(name), project, env, stack)

    run("pip", "uninstall", "--quiet", "--yes", "django-celery-automations")
    run("pip", "install", "--quiet", "--no-compile", f"git+{sources.as_uri()}")
    run("python", "manage.py", "test")
    with Process(
        ["python", "manage.py", "runserver", "--noreload", str(port := free_port())],
        tmp_path / "log",
        cwd=project,
        env=env,
    ):
        wait_for(lambda: is_listening(port), "the server")
        for path in ("static/automations/editor/editor.js", "automations/api/v1/docs/swagger-ui.css"):
            assert urllib3.request("GET", f"http://127.0.0.1:{port}/{path}").status == 200
    assert run(
        "python", "-c", "import automations, pathlib; print(*pathlib.Path(automations.__file__).parent.glob('*.typed'))"
    ).startswith(str(tmp_path / "venv"))
