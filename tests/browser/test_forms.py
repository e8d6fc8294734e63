"""Admin's forms and the inbox, as people use them: in two tabs, with double clicks, Reload and Back."""

import pytest
from playwright.sync_api import expect

from tests.browser.tour import submit
from tests.building import flow, node

PHONE = {"width": 360, "height": 640}
# A double click whose second press comes after the server has taken the first, and before its answer is shown.
SEND_FIRST = """(button) => {
    const url = button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "";
    const body = new URLSearchParams(new FormData(button.form, button));
    return fetch(url, { method: "POST", body, redirect: "manual" }).then((answer) => answer.text());
}"""


def press_twice(button):
    first = button.evaluate(SEND_FIRST)
    with button.page.expect_navigation():
        button.click()
    return first


def rows(site, path):
    return site.api(path).json()["results"]


def tabs(page, path):
    both = page, page.context.new_page()
    for each in both:
        each.goto(path)
    return both


def test_a_card_is_added_dragged_and_moved_by_its_buttons(page):
    page.goto("/admin/kanban/board/add/")
    page.get_by_label("Name").fill("Work")
    page.get_by_role("button", name="Add").click()
    page.get_by_role("link", name="Add a card").first.click()
    page.get_by_label("Title").fill("<b>Call</b>")
    page.get_by_role("button", name="Add").click()
    card, columns = page.locator(".kanban article"), page.locator(".kanban section")
    card.drag_to(columns.nth(1))
    expect(columns.nth(1)).to_contain_text("<b>Call</b>")
    card.get_by_text("Move").click()
    card.get_by_role("button", name="Done").click()
    expect(columns.nth(2)).to_contain_text("<b>Call</b>")


def test_a_stale_form_writes_only_what_its_user_changed(page, site):
    stage = {"name": "stage", "type": "choice", "choices": ["new", "won"]}
    fields = [{"name": "note", "type": "text"}, stage, {"name": "due", "type": "date"}]
    model = site.api("data/models/", {"name": "lead", "fields": fields}).json()["id"]
    values = {"note": "\n one\r\ntwo\rthree ", "stage": "new", "due": "0099-01-31"}
    record = site.api(f"data/models/{model}/records/", {"values": values}).json()["id"]
    mine, theirs = tabs(page, f"/admin/data/record/{record}/change/")
    theirs.get_by_label("stage").select_option("won")
    submit(theirs, read="sales")
    mine.get_by_label("due").fill("2030-01-30")
    submit(mine)
    mine.go_back()  # the browser chooses "new" again, though the user never did
    mine.get_by_label("due").fill("2030-01-31")
    submit(mine)
    [saved] = rows(site, f"data/models/{model}/records/")
    assert saved["record"] == values | {"id": record, "stage": "won", "due": "2030-01-31"}
    assert saved["access"] == {"sales": "read"}

    flag = site.api("flags/", {"name": "checkout", "enabled": True}).json()["id"]
    mine, theirs = tabs(page, f"/admin/flags/flag/{flag}/change/")
    theirs.get_by_label("Enabled").uncheck()
    submit(theirs)
    submit(mine, description="The new one")
    saved = site.api("flags/checkout/").json()
    assert (saved["enabled"], saved["description"]) == (False, "The new one")


@pytest.mark.parametrize("goes_back", [False, True])
def test_two_people_on_a_wiki_page_both_keep_their_text(page, site, goes_back):
    made = site.api("wiki/pages/", {"title": " Two\nlines ", "body": "Start"}).json()
    mine, theirs = tabs(page, f"/admin/wiki/page/{made['id']}/change/")
    mine.get_by_label("Body").fill("Mine")
    if goes_back:  # the browser fetches the form afresh, and puts the typed text into it
        mine.goto("/admin/")
    submit(theirs, body="Theirs <b>")
    if goes_back:
        mine.go_back()
    expect(mine.get_by_label("Body")).to_have_value("Mine")
    submit(mine)
    for _ in range(2):
        assert site.api(f"wiki/pages/{made['id']}/").json()["body"] == "Theirs <b>"
        expect(mine.locator(".automations-conflict")).to_contain_text("Theirs <b>")
        expect(mine.get_by_label("Body")).to_have_value("Mine")
        mine.reload()
    submit(mine, body="Both")
    assert site.api(f"wiki/pages/{made['id']}/").json() == made | {"body": "Both"}


def test_a_double_click_adds_once_and_a_second_addition_still_works(page, site):
    board = site.api("kanban/boards/", {"name": "Twice"}).json()["id"]
    page.goto(f"/admin/kanban/card/add/?board={board}")
    page.get_by_label("Title").fill("One")
    press_twice(page.get_by_role("button", name="Add"))
    expect(page.locator(".kanban article > a")).to_have_text(["One"])
    page.go_back()
    page.get_by_label("Title").fill("Two")
    page.get_by_role("button", name="Add").dblclick()
    expect(page.locator(".kanban article > a")).to_have_text(["Two", "One"])


def test_a_double_click_on_run_now_starts_one_run(page, site):
    site.api("files/import/", {"file": flow(name="Once"), "publish": True})
    page.goto("/admin/automations/flow/?q=Once")
    press_twice(page.get_by_role("button", name="Run now"))
    [run] = rows(site, "runs/?flow=Once")
    expect(page).to_have_url(f"/admin/automations/run/{run['id']}/change/")
    page.go_back()
    with page.expect_navigation():
        page.get_by_role("button", name="Run now").click()
    assert len(rows(site, "runs/?flow=Once")) == 2


def test_reloading_a_new_credential_makes_no_other(page, site):
    hook = site.api("files/import/", {"file": flow(node("in", "trigger.http", path="a"), name="Hook"), "publish": True})
    forms = {
        "token/add/": {"name": "Reloaded"},
        "subscription/add/": {"url": "https://example.com/in", "events": "thing.happened"},
        f"webhook/{hook.json()['id']}/change/": {},
    }
    for path, typed in forms.items():
        page.goto(f"/admin/automations/{path}")
        for name, value in typed.items():
            page.locator(f"#id_{name}").fill(value)
        first = press_twice(page.locator("input.default"))
        shown = page.locator(".automations-credential").inner_text()
        assert shown in first, path
        page.reload()
        expect(page.locator(".automations-credential")).to_have_text(shown)
    assert page.request.post("/webhook/a", headers={"Authorization": f"Bearer {shown}"}).ok
    assert len(rows(site, "subscriptions/")) == 1
    page.goto("/admin/automations/token/")
    expect(page.locator("#result_list").get_by_text("Reloaded")).to_have_count(1)


@pytest.fixture
def ask(page, site, request):
    """Opens the inbox on a phone with these items, and returns a function that reads their approvals."""
    runs = []

    def start(items):
        gate = node("ask", "core.human_in_loop", editable=["amount"])
        site.api("files/import/", {"file": flow(gate, name=request.node.originalname), "publish": True})
        runs.append(run := site.api(f"flows/{request.node.originalname}/run/", {"input": items}).json()["run_id"])
        site.wait(run, "waiting")
        page.set_viewport_size(PHONE)
        page.goto("/inbox/")
        return lambda: sorted(rows(site, f"approvals/?status=all&run={run}"), key=lambda each: each["index"])

    yield start
    for run in runs:
        site.api(f"runs/{run}/cancel/", {})


def test_a_second_tap_in_the_inbox_decides_nothing_else(page, ask):
    approvals = ask([{"amount": number} for number in range(6)])
    cards, decided = page.locator("main > form > article"), set()
    for index, name in ((0, "Approve"), (1, "Approve"), (4, "Reject"), (2, "Approve selected")):
        card = cards.filter(has=page.locator(f"[value='{approvals()[index]['id']}']"))
        if "selected" in name:
            card.get_by_role("checkbox").check()
        button = (page if "selected" in name else card).get_by_role("button", name=name)
        button.hover()
        box = button.bounding_box()
        finger = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
        with page.expect_navigation():
            page.mouse.click(*finger)
        # However late the second tap comes: the pause after a decision is over.
        page.evaluate("document.getAnimations().forEach((each) => each.finish())")
        assert " " not in (page.evaluate("(at) => document.elementFromPoint(...at).value", finger) or ""), index
        decided.add(index)
        assert {each["index"] for each in approvals() if each["status"] != "pending"} == decided
    press_twice(page.get_by_role("button", name="Approve", exact=True).first)
    expect(page.get_by_role("alert")).to_have_count(0)
    assert [each["index"] for each in approvals() if each["status"] == "pending"] == [5]


def test_the_inbox_saves_comments_and_numbers_as_they_were_meant(page, ask):
    approvals = ask([{"amount": None}, {}, {}])
    cards = page.locator("main > form > article")
    cards.nth(1).get_by_role("checkbox").check()
    page.get_by_label("Comment on the selected").fill("For the ticked one")
    cards.first.get_by_label("amount").fill("12.50")
    for button in (cards.first.get_by_role("button", name="Approve"), page.get_by_text("Approve selected")):
        with page.expect_navigation():
            button.click()
    found = [(each["comment"], each["edits"]) for each in approvals()]
    assert found == [("", {"amount": 12.5}), ("For the ticked one", {}), ("", {})]
    expect(page.get_by_label("Comment on the selected")).to_have_value("")


def test_a_new_wiki_page_goes_to_the_chosen_organization_or_is_refused(page, site):
    other = site.api("organizations/", {"name": "Elsewhere"}).json()["id"]
    top = site.api("wiki/pages/", {"title": "Top", "organization": other}).json()["id"]
    page.goto(f"/admin/wiki/page/{top}/")
    page.get_by_role("link", name="Add a page below").click()
    preselected = page.get_by_label("Organization").input_value()
    page.get_by_label("Organization").select_option(label="Default")
    submit(page, title="Below", body="Typed")
    expect(page.locator(".errornote")).to_contain_text("is in Elsewhere")
    assert preselected == str(other)
    page.get_by_label("Organization").select_option(label="Elsewhere")
    submit(page)
    expect(page.locator("article.wiki")).to_have_text("Typed")
