"""A walk through the pages, with something to show on each. It finds nothing by its English name."""

from playwright.sync_api import expect

from tests.building import flow, node

FORMS = ["organization", "membership", "role", "secret", "token", "pairing", "subscription"]
LISTS = ["overview", "flow", "run", "notification", "auditentry", "webhook", *FORMS]
# By script, as each theme has controls of its own for a list's actions.
_START_OVER = """(form) => {
    form.querySelector("[name=_selected_action]").checked = true;
    for (const select of form.querySelectorAll("[name=action]")) select.value = "restart";
    form.submit();
}"""


def fill(site):
    """Returns the ids of a flow and of its failed run. All names hold "qq", which tells them from our texts."""
    start = node("qq start", "trigger.manual")
    code = node("qq code", "core.code", code="1 / 0")
    site.api("files/import/", {"file": flow(start, code, name="qq fails"), "publish": True})
    ask = node("qq ask", "core.human_in_loop", title="qq title")
    site.api("files/import/", {"file": flow(start, ask, name="qq asks"), "publish": True})
    for _ in range(2):
        site.wait(site.api("flows/qq asks/run/", {"input": {"qq": 1}}).json()["run_id"], "waiting")
    run = site.wait(site.api("flows/qq fails/run/", {}).json()["run_id"], "failed")
    return run["flow"], run["id"]


def admin_pages(page):
    for path in [*(f"{name}/" for name in LISTS), *(f"{name}/add/" for name in FORMS)]:
        assert page.goto(f"/admin/automations/{path}").ok
        yield path
    page.goto("/admin/automations/token/add/")
    submit(page, name="qq")
    yield "credential"
    page.goto("/admin/automations/token/")
    _follow(page, "#result_list tbody a")
    page.locator(".automations-form summary").click()
    yield "token"
    page.goto("/admin/automations/auditentry/")
    _follow(page, "#result_list tbody a")
    yield "audit entry"
    for path in ("/inbox/", "/inbox/?decided", "/sign-in/", "/members/", "/members/automations/flow/"):
        assert page.goto(path).ok
        yield path


def module_pages(page):
    page.goto("/admin/flags/flag/add/")
    yield "new flag"
    submit(page, name="qq")
    yield "flags"
    page.goto("/admin/wiki/page/add/")
    yield "new wiki page"
    submit(page, title="qq", body="# qq\n\n- qq\n\n| qq | qq |\n|--:|---|\n| 1 | 2 |")
    expect(page.locator(".wiki td").first).to_have_css("text-align", "right")
    yield "wiki page"
    _follow(page, "a[href$='/change/']")
    with page.context.new_page() as other:
        other.goto(page.url)
        submit(other, title="qq theirs", body="qq " * 300 + "qq" * 100)
    submit(page, title="qq mine", body="qq")
    expect(page.locator(".automations-conflict")).to_have_count(2)
    yield "conflict"
    with page.context.new_page() as other:
        other.goto(page.url)
        other.locator(".automations-form summary").click()
        _follow(other, "[name=remove]")
    submit(page)
    expect(page.locator(".automations-conflict").first).to_contain_text("qq mine")
    yield "deleted meanwhile"
    page.goto("/admin/data/model/add/")
    submit(page, name="qq")
    _follow(page, "a[href*='field/add']")
    yield "new field"
    submit(page, name="qq")
    _follow(page, "a[href*='record/add']")
    page.locator(".automations-form textarea").first.fill("qq")
    submit(page)
    yield "records"
    page.goto("/admin/kanban/board/add/")
    submit(page, name="qq")
    _follow(page, "a[href*='card/add']")
    yield "new card"
    submit(page, title="qq")
    yield "board"


def editor_pages(editor, flow_id, run_id):
    page = editor.page
    page.goto("/admin/automations/flow/add/")
    expect(page.locator(".examples button").first).to_be_visible()
    yield "new flow"
    page.goto(f"/admin/automations/flow/{flow_id}/change/")
    editor.node("qq code").click()
    editor.panel.locator(".cm-content").first.click()
    expect(page.locator(".variables h3").first).to_be_visible()
    yield "node"
    editor.panel.locator(".tabs button").nth(1).click()
    yield "node options"
    page.keyboard.press("Escape")
    buttons = {"palette": ".tools button", "test": "button:has(.lucide-play)", "publish": "button:has(.lucide-rocket)"}
    for name, selector in buttons.items():
        page.locator(selector).first.click()
        yield from _dialog(editor, name)
    for index, name in {1: "settings", 2: "versions", 3: "drafts", 7: "shortcuts"}.items():
        page.locator("button:has(.lucide-ellipsis)").click()
        if name == "settings":
            yield "menu"
        page.locator(".menu button").nth(index).click()
        yield from _dialog(editor, name)
    page.goto(f"/admin/automations/run/{run_id}/change/")
    expect(editor.panel.locator(".list button")).to_have_count(2)
    yield "run"
    editor.node("qq code").click()
    expect(editor.panel.locator(".status")).to_be_visible()
    yield "step"
    page.locator("button:has(.lucide-ellipsis)").click()
    page.locator(".menu button").first.click()
    expect(editor.dialog.locator(".primary")).to_be_enabled()
    yield from _dialog(editor, "start over")
    page.goto("/admin/automations/run/?status=failed")
    with page.expect_navigation():
        page.locator("#changelist-form").evaluate(_START_OVER)
    expect(page.locator("[name=asked_at]")).to_be_attached()
    yield "start runs over"


def submit(page, **values):
    for name, value in values.items():
        page.locator(f"#id_{name}").fill(value)
    with page.expect_navigation():
        page.locator(".automations-form input.default").click()


def _follow(page, selector):
    with page.expect_navigation():
        page.locator(selector).first.click()


def _dialog(editor, name):
    expect(editor.dialog).to_be_visible()
    yield name
    editor.page.keyboard.press("Escape")
    expect(editor.dialog).to_have_count(0)
