"""Reloads, stale pages, second users, double clicks and pasted text lose no work and do nothing twice."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.editor import Editor
from tests.building import flow, node

TOKEN = "ghp_a1B2c3D4e5F6g7H8"
WIDE = 8202522731445525542
ADD_BOB = """
from django.contrib.auth.models import Permission, User
bob = User.objects.create_user("bob", password="bob", is_staff=True)
bob.user_permissions.set(Permission.objects.filter(codename="change_flow"))
"""


@pytest.fixture(scope="module")
def bobs_browser(browser, site):
    site.shell(ADD_BOB)
    context = browser.browser.new_context(base_url=site.url, viewport={"width": 1366, "height": 768})
    page = context.new_page()
    page.goto("/admin/login/")
    page.locator("[name=username]").fill("bob")
    page.locator("[name=password]").fill("bob")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    return page


def also_in(page, editor):
    page.goto(editor.page.url)
    return Editor(page, editor.site)


def set_value(editor, name, text):
    editor.page.keyboard.press("Escape")
    editor.page.get_by_role("button", name="Fit View").click()
    editor.node(name).click()
    editor.field("Values value 1").fill(text)


def values_in(file):
    return [each["settings"]["values"]["n"] for each in file["nodes"][1:]]


def two_nodes(name):
    return flow(node("a", n="old"), node("b", n="old"), name=name)


def stored_in_browser(page):
    return page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def send_twice(page, pattern, between=lambda: None):
    """Each such request reaches the server twice, and the page hears the second answer."""

    def twice(route):
        route.fetch()
        between()
        route.fulfill(response=route.fetch())

    page.route(pattern, twice)


def test_work_restored_after_a_reload_is_merged_with_another_users_save(editor, page, bobs_browser):
    editor.open(two_nodes("Offline"))
    bob = also_in(bobs_browser, editor)
    page.route("**/api/**", lambda route: route.abort())
    set_value(editor, "a", "mine")
    editor.click("Save")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.unroute("**/api/**")
    set_value(bob, "b", "theirs")
    bob.saved()

    page.on("dialog", lambda dialog: dialog.accept())
    for _ in range(2):  # the restored copy has to remember what it began from too
        page.reload()
        expect(page.locator(".banner")).to_contain_text("bob has saved the draft since")
        editor.click("Restore")
    assert values_in(editor.saved()) == ["mine", "theirs"]
    expect(page.get_by_role("alert")).to_contain_text("merged")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    set_value(editor, "a", "later")
    assert values_in(editor.saved()) == ["later", "theirs"]
    for button in ("Test", "Publish"):
        editor.click(button)
        expect(editor.dialog).to_contain_text("changes that bob saved")
        expect(editor.dialog.locator(".merged-in .added")).to_have_text(['+ "n": "theirs"'])
        page.keyboard.press("Escape")

    set_value(editor, "a", "before the reload")
    page.reload()
    set_value(editor, "b", "after it")
    editor.click("Restore")
    expect(page.locator(".banner")).to_have_count(0)
    editor.menu("Earlier drafts")
    expect(editor.dialog.locator(".added")).to_contain_text("after it")


def test_two_tabs_that_change_one_node_are_asked_and_lose_nothing(editor, page, browser, site):
    editor.open(two_nodes("Tabs"))
    other = also_in(browser.new_page(), editor)
    set_value(other, "a", "theirs")
    other.saved()
    set_value(editor, "a", "mine")
    editor.click("Save")
    expect(editor.dialog).to_contain_text("They meet at: a.")
    editor.click("Load theirs")
    expect(editor.field("Values value 1")).to_have_text("theirs")
    editor.click("Undo")
    editor.click("Save")
    expect(editor.dialog).to_contain_text("cannot be merged")
    assert values_in(site.api(f"flows/{editor.id}/draft/").json()["file"]) == ["theirs", "old"]

    editor.click("Load theirs")
    expect(editor.dialog).to_have_count(0)
    page.reload()
    editor.menu("Earlier drafts")
    expect(editor.dialog.locator(".list strong")).to_have_text(["Set aside, never saved", "Revision 2", "Revision 1"])
    expect(editor.dialog.locator(".added")).to_contain_text("mine")
    editor.click("Open it in the editor")
    expect(editor.dialog).to_have_count(0)
    assert values_in(editor.saved()) == ["mine", "old"]


def test_a_secret_is_chosen_or_stored_and_a_pasted_one_is_kept_nowhere(editor, page, site, bobs_browser):
    call = node("call", "http.request", url="https://api.example.com/a", auth={"type": "bearer", "secret": "LATER"})
    editor.open(flow(call, node("act", "browser.action"), name="Secret"))
    editor.node("call").click()
    expect(editor.panel).to_contain_text("The name of a stored secret, never its value.")
    expect(editor.field("Secret").locator("option:checked")).to_have_text("LATER (not in the list)")
    editor.click("Store a new secret for Secret")
    editor.field("Name").fill(TOKEN)
    editor.field("Value").fill(TOKEN)
    editor.click("Store")
    expect(editor.dialog).to_contain_text("words in capitals")
    editor.field("Name").fill("API_KEY")
    page.get_by_role("button", name="Store", exact=True).dblclick()
    expect(editor.dialog).to_have_count(0)
    assert editor.settings("call")["auth"]["secret"] == "API_KEY"
    stored = site.api("secrets/").json()["results"]
    assert [(each["name"], each["hosts"]) for each in stored] == [("API_KEY", ["api.example.com"])]

    bob = also_in(bobs_browser, editor)
    bob.node("call").click()
    expect(bob.field("Secret")).to_have_value("API_KEY")
    expect(bob.field("Store a new secret for Secret")).to_have_count(0)
    bob.click("Type a name for Secret")  # he may not list them
    bob.field("Name").fill(TOKEN)
    bob.click("Use this name")
    expect(bob.dialog).to_contain_text("perhaps the token itself")
    bob.field("Name").fill("OTHER_KEY")
    bob.click("Use this name")
    expect(bob.field("Secret")).to_have_value("OTHER_KEY")

    editor.menu("Edit as JSON")
    editor.field("Flow file").fill(json.dumps(flow(call)).replace("LATER", TOKEN))
    editor.click("Apply")
    expect(editor.dialog).to_contain_text("perhaps the token itself")
    page.once("dialog", lambda dialog: dialog.accept())
    editor.click("Close")
    page.get_by_role("button", name="Fit View").click()
    editor.node("act").click()
    editor.field("Definition").fill(json.dumps({"steps": [{"do": "type", "secret": TOKEN}]}))
    assert TOKEN not in stored_in_browser(page)
    editor.click("Save")
    expect(page.get_by_role("alert")).to_contain_text("perhaps the token itself")
    files = [path for path in site.folder.rglob("*") if path.is_file()]
    assert any("sqlite" in path.name for path in files)
    assert not [path for path in files if TOKEN.encode() in path.read_bytes()]


def test_json_typed_into_a_box_is_what_it_looks_like(editor, page, endpoint):
    call = node("call", "http.request", method="POST", url=f"{endpoint.url}/pay", json='{"amount": 5}')
    editor.open(flow(call, node("a", n="old"), name="Bodies"))
    editor.node("call").click()
    expect(editor.panel).to_contain_text("it is stored as text")
    editor.click("Make it JSON")
    assert editor.settings("call")["json"] == {"amount": 5}

    editor.click("Remove JSON")
    editor.field("JSON").press_sequentially('{"amount": 5')
    expect(editor.panel).to_contain_text("This looks like JSON, but it is broken")
    page.keyboard.type("}")
    expect(editor.field("Kind of JSON")).to_have_value("JSON")
    assert editor.settings("call")["json"] == {"amount": 5}
    editor.field("JSON").fill('{"amount": {{ $json.n }}, "name": "{{ $json.name }}", "to": "Dear {{ $json["name"] }}"}')
    name = 'Al", "admin": true, "x": "'
    editor.test(json.dumps({"n": 5, "name": name}))
    assert json.loads(endpoint.calls[0].body) == {"amount": 5, "name": name, "to": f"Dear {name}"}

    meanings = {
        f'[{WIDE}, {{"a": {{{{ $json.n }}}}}}]': [WIDE, {"a": "{{ $json.n }}"}],
        r'{"a": "{{ $json[\"n\"] }}", "b": {{ $json["n"] }}}': dict.fromkeys("ab", '{{ $json["n"] }}'),
        "[]": [],
    }
    texts = ["[urgent] Call", "[{{ $json.n }}] Hello, you", "{{ $json }}", "{name}"]
    set_value(editor, "a", "")
    for text, meaning in (meanings | {text: text for text in texts}).items():
        editor.field("Values value 1").fill(text)
        expect(editor.panel).not_to_contain_text("looks like JSON")
        assert editor.settings("a")["values"]["n"] == meaning
    for broken in ("{'a': 1}", "{a: 1}", "[1, 2", '{"{{ $json.n }}": 1}', '{"a": "' + "{{ a }}" * 60):
        editor.field("Values value 1").fill(broken)
        expect(editor.panel).to_contain_text("it is broken")
    editor.field("Values value 1").fill('{"name": "a", "2025": 1, "2024": {"b": 1, "7": 2}}')
    editor.saved()
    page.reload()
    editor.node("a").click()
    editor.field("Add to Values").click()
    editor.field("Values name 2").fill("1")
    in_order = '{"n": {"name": "a", "2025": 1, "2024": {"b": 1, "7": 2}}, "1": ""}'
    assert json.dumps(editor.settings("a")["values"]) == in_order
    editor.field("Kind of Values value 1").select_option("Number")
    editor.field("Values value 1").fill("1")
    editor.field("Kind of Values value 1").select_option("Text")
    editor.field("Values value 1").fill('{ "a": 1 }')
    editor.field("Kind of Values value 1").select_option("Text")
    editor.field("Values value 1").fill('{ "a": 2 }')
    assert editor.settings("a")["values"]["n"] == '{ "a": 2 }'


def paid_run(site, endpoint, name, *more, status):
    pay = node("pay", "http.request", method="POST", url=f"{endpoint.url}/pay")
    site.api("files/import/", {"file": flow(pay, node("note", n=1), *more, name=name), "publish": True})
    return site.wait(site.api(f"flows/{name}/run/", {}).json()["run_id"], status)


def runs_of(site, name):
    return site.api(f"runs/?flow={name}").json()["results"]


def test_starting_over_says_what_is_repeated_and_starts_one_run(editor, page, browser, site, endpoint):
    run = paid_run(site, endpoint, "Order", status="succeeded")
    stale = Editor(browser.new_page(), site)
    for each in (stale, editor):
        each.page.goto(f"/admin/automations/run/{run['id']}/change/")
        each.menu("Start over as a new run")
        expect(each.dialog.locator(".warning p")).to_have_text(["pay http.request Done 1 time."])
    page.keyboard.press("Enter")  # the focus is on not starting
    expect(editor.dialog).to_have_count(0)
    assert len(runs_of(site, "Order")) == 1

    editor.menu("Start over as a new run")
    with page.expect_navigation():
        page.get_by_role("button", name="Start over", exact=True).dblclick()
    expect(page.locator(".toolbar .status")).to_have_text("Succeeded")
    stale.click("Start over")
    for _ in range(2):
        link = stale.page.get_by_role("status").get_by_role("link", name="a new run")
        expect(link).to_have_attribute("href", page.url.removeprefix(site.url))
        stale.page.reload()
    stale.click("More")
    expect(stale.page.locator(".menu button")).to_have_text(["This flow's runs"])
    assert (len(runs_of(site, "Order")), endpoint.paths) == (2, ["/pay"] * 2)


def test_the_lists_action_asks_too_and_a_second_submit_starts_nothing(page, site, endpoint):
    run = paid_run(site, endpoint, "Listed", node("no", "core.fail"), status="failed")
    page.goto(f"/admin/automations/run/?flow={run['flow']}")
    page.locator("#action-toggle").check()
    page.locator("[name=action]").select_option("restart")
    page.locator("[name=select_across]").evaluate("(input) => { input.value = 1; }")  # offered only on long lists
    page.get_by_role("button", name="Go").or_(page.get_by_role("button", name="Run", exact=True)).click()
    expect(page.locator(".automations-form .form-row")).to_have_text(["Listed \u203a pay http.request Done 1 time."])
    form, url = page.locator(".automations-form").evaluate("(it) => Object.fromEntries(new FormData(it))"), page.url
    assert len(runs_of(site, "Listed")) == 1
    page.get_by_role("button", name="Start over").click()
    expect(page.get_by_role("link", name="Started over")).to_have_count(1)
    site.wait(site.record(run["id"])["successor"], "failed")
    assert "started over already" in page.request.post(url, form=form).text()
    assert endpoint.paths == ["/pay"] * 2


def test_a_double_click_acts_once_even_if_both_requests_arrive(editor, page, site, endpoint, tmp_path):
    def names():
        return [each["name"] for each in site.api("flows/").json()["results"]]

    send_twice(page, "**/api/flows/")
    page.goto("/admin/automations/flow/add/")
    page.get_by_role("button", name="Start blank").dblclick()
    page.wait_for_url("**/change/")
    assert [name for name in names() if name.startswith("Untitled")] == ["Untitled flow"]

    hook, pay = node("in", "trigger.http", path="twice"), node("pay", "http.request", url=f"{endpoint.url}/pay")
    (tmp_path / "flow.json").write_text(json.dumps(flow(hook, pay, node("no", "core.fail"), name="Twice")))
    page.goto("/admin/automations/flow/add/")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Import a file").dblclick()
    chooser.value.set_files(tmp_path / "flow.json")
    page.wait_for_url("**/change/")
    assert [name for name in names() if name.startswith("Twice")] == ["Twice"]

    for pattern in ("**/test/", "**/run/", "**/draft/"):
        send_twice(page, f"**/api/flows/*{pattern[2:]}")
    editor.node("no").click()
    held = []
    page.route("**/files/copy/", lambda route: held.append(route))
    with page.expect_request("**/files/copy/"):
        page.keyboard.press("Control+d")
        page.keyboard.press("Control+d")
    page.evaluate("0")  # lets the route's handler run
    held[0].continue_()
    expect(page.locator(".card")).to_have_count(4)
    assert (len(editor.saved()["nodes"]), len(held)) == (4, 1)

    editor.click("Test")
    page.get_by_role("button", name="Run the test").dblclick()
    expect(page.locator(".test-bar .status")).to_have_text("Failed")
    assert endpoint.paths == ["/pay"]

    page.get_by_role("button", name="Publish", exact=True).dblclick()
    page.get_by_role("button", name="Publish now").click()
    page.get_by_role("button", name="Done").dispatch_event("click", {"detail": 2})  # where a second click may land
    expect(editor.dialog).to_contain_text("Version 1 is published")
    editor.click("Done")
    assert site.api("flows/Twice/publish/", {"revision": 2}).json()["version"] == 1

    editor.menu("Run now")
    expect(page.locator(".toolbar .status")).to_have_text("Failed")
    run_id = page.url.split("/")[-3]
    send_twice(page, "**/retry/", between=lambda: site.wait(run_id, "failed"))
    page.get_by_role("button", name="Retry", exact=True).dblclick()
    expect(page.get_by_role("alert")).to_contain_text("it has been retried")
    assert (site.record(run_id)["attempt"], len(runs_of(site, "Twice"))) == (2, 2)
