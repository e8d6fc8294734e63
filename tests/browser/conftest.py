"""Chromium against a real `automations up`. What the pages do is the same on both profiles, so only one is used."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from devtools.processes import wait_for
from devtools.servers import find_program
from tests.browser.editor import Editor
from tests.conftest import ON_SERVERS, need
from tests.processes.site import ROOT, Site

collect_ignore_glob = ["test_*"] if ON_SERVERS else []
PATHS = {"PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))}
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def site_env():
    """A module may ask for other settings."""
    return {"DJANGO_SETTINGS_MODULE": "tests.browser.settings.strict"}


@pytest.fixture(scope="module")
def site(tmp_path_factory, site_env, template):
    shutil.copytree(template, (folder := tmp_path_factory.mktemp("site")) / "data")
    with Site(folder, PATHS | site_env) as made:
        log = made.serve("up", "--json").log
        made.sign_in = json.loads(wait_for(log.read_text, "the sign-in link").splitlines()[0])["sign_in"]
        yield made


@pytest.fixture(scope="module")
def browser(site):
    need("chromium")
    # Playwright's event loop would make Django refuse queries in later tests, so it ends with the module.
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_program("chromium"))
        context = chromium.new_context(
            base_url=site.url,
            viewport={"width": 1366, "height": 768},
            permissions=["clipboard-read", "clipboard-write"],
        )
        context.set_default_timeout(15_000)
        context.request.get(site.sign_in)
        yield context
        chromium.close()


@pytest.fixture
def page(browser, site):
    faults = []
    browser.on("weberror", on_error := lambda error: faults.append(error.error))
    browser.on("request", on_request := lambda request: request.url.startswith(site.url) or faults.append(request.url))
    browser.on("console", on_log := lambda log: re.search("Content.Security.Policy", log.text) and faults.append(log))
    yield browser.new_page()
    for each in browser.pages:
        each.close()
    browser.remove_listener("weberror", on_error)
    browser.remove_listener("request", on_request)
    browser.remove_listener("console", on_log)
    assert not faults


@pytest.fixture
def editor(page, site):
    return Editor(page, site)
