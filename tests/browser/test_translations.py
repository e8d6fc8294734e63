"""The pages in a made-up language, which puts every translated text in ⟦ ⟧. It is made as docs/theming.md says."""

import re
import subprocess
import sys
from itertools import chain
from pathlib import Path

import django
import pytest
from playwright.sync_api import expect

from tests.browser import tour
from tests.browser.conftest import PATHS
from tests.conftest import need
from tests.processes.site import ROOT, Site

# Three forms, so that a plural which was chosen in English would show.
HEADER = r"""msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=3; plural=n==1 ? 0 : n==2 ? 1 : 2;\n"
"""
# What is stored or comes from the API, and so stays as it is.
NOT_OURS = """
    pre, code, .cm-content, .problem.error, .examples, .react-flow__attribution, .variables .list button,
    .notices :is(h2 a, .text), .field-title, .field-action, .field-more, .field-allows, .field-origin, .field-__str__,
    .selector select, #id_roles, #id_type, #id_column, .records thead, .kanban h2,
    .field-details .readonly, .model-role .field-name
"""
STORED_NAMES = {"admin", "default", "manual", "flow.published"}
BROWSERS_DATE = r"\w{3} \d+, \d{4}, [\d:]+\s[AP]M"
SHOWN = """(notOurs) => {
    const texts = [document.title], walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const counts = (it) => (it.closest("select") ?? it).checkVisibility() && !it.closest(notOurs);
    while (walk.nextNode()) if (counts(walk.currentNode.parentElement)) texts.push(walk.currentNode.data);
    for (const it of [...document.body.querySelectorAll("*")].filter(counts)) {
        texts.push(...["aria-label", "title", "placeholder"].map((name) => it.getAttribute(name)));
        if (it.matches("input[type=submit]")) texts.push(it.value);
    }
    return texts.join(" ");
}"""


def manage(folder, *words):
    env = Site(folder, PATHS).env
    subprocess.run([sys.executable, ROOT / "manage.py", *words], cwd=folder, env=env, check=True)


def make_up(files):
    english = subprocess.run(["msgcat", "--use-first", *files], check=True, capture_output=True, text=True).stdout
    entries = [HEADER]
    for entry in english.split("\n\n")[1:]:
        source = re.sub(r"(?m)^#.*\n", "", entry).partition("msgstr")[0]
        one, _, many = source.rpartition("msgid ")[2].partition("msgid_plural ")
        forms = {"[0]": one, "[1]": f'"two " {many}', "[2]": many} if many else {"": one}
        if source and "\\n" not in one:
            entries.append(source + "".join(f'msgstr{key} "⟦" {text} "⟧"\n' for key, text in forms.items()))
    return "\n".join(entries)


@pytest.fixture(scope="module")
def site_env(tmp_path_factory):
    need("msgfmt")
    project = tmp_path_factory.mktemp("project")
    (project / "locale").mkdir()
    manage(project, "automations_texts", "texts")
    for domain in ("django", "djangojs"):
        manage(project, "makemessages", "--locale", "xx", "--domain", domain)
        ours = project / f"locale/xx/LC_MESSAGES/{domain}.po"
        ours.write_text(make_up([ours, *Path(django.__file__).parent.glob(f"**/locale/en/LC_MESSAGES/{domain}.po")]))
        subprocess.run(["msgfmt", ours, "-o", ours.with_suffix(".mo")], check=True)
    return {"DJANGO_SETTINGS_MODULE": "tests.browser.settings.translated", "TEST_LOCALE": str(project / "locale")}


def untranslated(page):
    text, count = re.sub(BROWSERS_DATE, "", page.evaluate(SHOWN, NOT_OURS)), 1
    assert "%(" not in text, "a placeholder was not filled"
    while count:
        text, count = re.subn("⟦[^⟦⟧]*⟧", " ", text)
    return set(re.findall(r"[a-z][a-z_.]*[a-z]", re.sub(r"qq( \w+)?", "", text.lower())))


def test_no_page_shows_a_text_that_cannot_be_translated(editor, page, site):
    ids = tour.fill(site)
    pages = chain(tour.editor_pages(editor, *ids), tour.admin_pages(page), tour.module_pages(page))
    found = [f"{name}: {sorted(words)}" for name in pages if (words := untranslated(page) - STORED_NAMES)]
    assert not found, "\n".join(found)

    page.goto("/inbox/")
    page.locator("#all").check()
    page.get_by_role("button", name="⟦Approve selected⟧").click()
    expect(page.get_by_role("status")).to_have_text("⟦two 2 approved.⟧")
    editor.open({"name": "qq", "nodes": [{"name": "qq", "type": "trigger.http"}]})
    expect(page.locator(".toolbar .error")).to_have_text("⟦1 error⟧")
