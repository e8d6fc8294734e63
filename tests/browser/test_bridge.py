"""Actions in a user's own Chromium, through the extension and a running site."""

import re
from io import BytesIO
from zipfile import ZipFile

import pytest
import urllib3
from playwright.sync_api import expect, sync_playwright

from automations.browser.chromium import NO_ERRANDS
from devtools.processes import wait_for
from devtools.servers import find_program
from tests.browser.shop import PASSWORD, Shop, check_tour, flow_of, go, on, tour
from tests.conftest import need


@pytest.fixture(scope="module")
def shop():
    with Shop() as made:
        yield made


@pytest.fixture(scope="module")
def own_browser(site, shop, tmp_path_factory):
    """Signed in to the shop and to admin, with the extension installed, paired, and allowed on the shop."""
    need("chromium")
    folder = tmp_path_factory.mktemp("own")
    ZipFile(BytesIO(urllib3.request("GET", f"{site.url}/browser/extension.zip").data)).extractall(folder)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch_persistent_context(
            folder / "profile",
            executable_path=find_program("chromium"),
            ignore_default_args=["--disable-extensions"],
            args=[f"--load-extension={folder / 'automations-bridge'}", *NO_ERRANDS],
        )
        browser.request.post(f"{shop.url}/sign-in", form={"name": "ada", "password": PASSWORD})
        browser.request.get(site.sign_in)
        admin, options = browser.pages[0], browser.new_page()
        admin.goto(f"{site.url}/admin/automations/pairing/add/")
        admin.get_by_label("Name").fill("Laptop")
        admin.get_by_role("button", name="Add").click()
        code = admin.locator(".automations-credential").inner_text()

        worker = next(iter(browser.service_workers), None) or browser.wait_for_event("serviceworker")
        options.goto(worker.url.replace("background.js", "options.html"))
        options.get_by_label("Server").fill(shop.url)
        options.get_by_label("Code").fill(code)
        options.get_by_role("button", name="Pair").click()
        expect(options.get_by_role("alert")).to_have_text(f"No automations site answers at {shop.url}.")
        options.get_by_label("Server").fill(admin.locator("#content code").last.inner_text())
        options.get_by_role("button", name="Pair").click()
        expect(options.get_by_text("Paired with")).to_be_visible()
        for allowed in (shop.url, site.url):
            options.get_by_label("Site").fill(allowed)
            options.get_by_role("button", name="Allow").click()
            expect(options.get_by_role("listitem").filter(has_text=allowed)).to_be_visible()
        yield browser
        browser.close()


@pytest.fixture
def run(site, own_browser):
    def run_action(settings):
        document = flow_of(settings | {"bridge": True})
        flow = site.api("files/import/", {"file": document, "publish": True}).json()
        run_id = site.api(f"flows/{flow['id']}/run/", {}).json()["run_id"]

        def ended():
            own_browser.pages[0].evaluate("0")  # Playwright holds a new tab until it has heard of it
            return (record := site.record(run_id))["status"] in ("succeeded", "failed") and record

        return wait_for(ended, "the run", 60, 0.1)["steps"][-1]

    return run_action


def test_every_kind_of_step_and_each_tier(run, shop, own_browser):
    check_tour(shop, run(tour(shop)))
    wait_for(lambda: own_browser.pages[0].evaluate("true") and len(own_browser.pages) == 2, "the tab to close")


def test_it_acts_only_on_allowed_sites_and_never_on_the_server(run, site, shop, endpoint):
    shop.reply("/away", 302, Location=endpoint.url)
    framing = shop.page("/framing", f'<iframe src="{endpoint.url}"></iframe><a href="/away">Away</a>')
    for steps, refused in ([go(framing), on("click", "a")], endpoint.url), ([go(f"{site.url}/admin/")], site.url):
        assert f"{refused} is not among the sites that are allowed" in run({"definition": {"steps": steps}})["error"]
    assert not endpoint.calls


def test_links_and_forms_stay_in_its_tab_and_what_a_script_opens_is_closed(run, shop, own_browser):
    shop.page("/second", "<form target=_blank action=/third><input name=q></form>")
    # With an opener, Playwright's hold on the new tab would freeze the first too.
    shop.page("/third", "<button onclick=\"window.open('/second', '', 'noopener')\">Help</button>")
    first = shop.page("/first", "<base target=_blank><a href=/second>On</a>")
    steps = [go(first), on("click", "a"), on("type", "input", text="a", enter=True), on("click", "button")]
    assert run({"definition": {"steps": steps}})["error"] is None
    wait_for(lambda: own_browser.pages[0].evaluate("true") and len(own_browser.pages) == 2, "the tabs to close")


def test_revoking_disconnects_it(run, site, shop, own_browser):
    admin, options = own_browser.pages[:2]
    admin.goto(f"{site.url}/admin/automations/pairing/")
    expect(admin.get_by_role("row", name=re.compile("Laptop.*Online"))).to_be_visible()
    admin.get_by_role("link", name="Laptop").click()
    admin.get_by_text("Revoke…").click()
    admin.get_by_role("button", name="Revoke").click()
    expect(options.get_by_label("Code")).to_be_visible()
    assert "has paired no browser" in run({"definition": {"steps": [go(shop.url)]}})["error"]
