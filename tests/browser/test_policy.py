"""All browser tests but Unfold's run under `default-src 'self'`. These are about that policy itself."""

from playwright.sync_api import expect

from tests.building import flow, node


def test_the_code_field_has_its_styles_and_takes_typing(editor, page):
    editor.open(flow(node("code", "core.code", code="a = 1\nb = 2"), name="Strict"))
    assert page.reload().headers["content-security-policy"] == "default-src 'self'"
    editor.node("code").click()
    expect(page.locator(".cm-scroller")).to_have_css("display", "flex")
    editor.field("Code").click()
    page.keyboard.press("Control+Home")
    for _ in range(8):
        page.keyboard.press("Shift+ArrowRight")
    page.keyboard.type("c ")  # over the end of a line, where the browser itself joins the two
    assert editor.settings("code") == {"code": "c = 2"}


def test_the_api_page_tries_a_route(page):
    page.goto("/api/v1/docs/")
    route = page.locator(".opblock-get", has=page.locator("[data-path='/runs/']"))
    route.locator(".opblock-summary-control").click()
    route.get_by_role("tab", name="Schema").first.click()
    route.get_by_role("button", name="Try it out").click()
    route.get_by_role("button", name="Execute").click()
    expect(route.locator(".live-responses-table tbody .response-col_status")).to_contain_text("401")
    page.get_by_role("button", name="Authorize").first.click()
    expect(page.locator(".modal-ux")).to_be_visible()
