from playwright.sync_api import expect

from tests.building import flow, node

WIDE = 8202522731445525542


def test_a_call_that_may_have_gone_through_is_sent_again_or_marked_as_done(editor, page, browser, site, endpoint):
    endpoint.reply("/pay", 504, times=2)
    pay = node("pay", "http.request", method="POST", url=f"{endpoint.url}/pay")
    site.api("files/import/", {"file": flow(pay, node("after", id="{{ $json.id }}")), "publish": True})
    run_id = site.api("flows/Test/run/", {}).json()["run_id"]
    stale = browser.new_page()
    for each in (stale, page):
        each.goto(f"/admin/automations/run/{run_id}/change/")
        expect(each.locator(".banner")).to_contain_text("The call of “pay” may have gone through.")

    editor.click("Retry")
    page.keyboard.press("Enter")  # the focus is on not sending
    expect(editor.dialog).to_have_count(0)
    editor.click("Retry")
    page.get_by_role("button", name="Send it again").dblclick()
    expect(page.locator(".card", has_text="pay")).to_contain_text("2")
    expect(page.locator(".toolbar .status")).to_have_text("Failed")
    assert site.wait(run_id, "failed")["attempt"] == 2

    stale.get_by_role("button", name="Retry", exact=True).click()
    stale.get_by_role("button", name="Send it again").click()
    expect(stale.get_by_role("alert")).to_contain_text("The run has changed")

    editor.click("Mark as done")
    editor.dialog.get_by_label("Output").fill("{")
    editor.click("Go on without the call")
    expect(editor.dialog).to_contain_text("not JSON")
    editor.dialog.get_by_label("Output").fill(f'{{"id": {WIDE}}}')
    editor.click("Go on without the call")
    expect(page.locator(".toolbar .status")).to_have_text("Succeeded")
    expect(page.locator(".banner")).to_have_count(0)
    assert (site.record(run_id)["output"], endpoint.paths) == ({"id": WIDE}, ["/pay"] * 2)
