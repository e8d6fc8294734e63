import json
import re
import shlex

import urllib3
from playwright.sync_api import expect

from tests.browser.shop import go, on
from tests.building import flow, node, step

WIDE = 8202522731445525542
MARKUP = "<img src=x onerror=alert(1)>"


def test_a_flow_is_built_tested_published_triggered_approved_and_retried(editor, page, site):
    page.goto("/admin/automations/flow/add/")
    editor.field("Name").fill("Refunds")
    editor.click("Start blank")
    editor.click("Choose a trigger")
    editor.pick("http trigger")
    expect(editor.panel).to_contain_text("path is missing")
    editor.field("Path").fill("refunds")
    expect(editor.panel).to_contain_text(f"{site.url}/webhook/refunds")
    editor.test(f'{{"body": {{"id": {WIDE}, "total": 20}}}}')
    page.keyboard.press("Escape")
    page.mouse.move(1100, 600)
    page.mouse.down()
    page.mouse.move(600, 600, steps=3)
    page.mouse.up()

    editor.add_after("start", "out", "condition")
    editor.field("Left").click()
    expect(page.get_by_role("button", name="$json.id")).to_contain_text(str(WIDE))
    editor.click("$json.total")
    editor.field("Operator").select_option(label="is greater than")
    editor.field("Kind of Right").select_option("Number")
    editor.field("Right").fill("100")
    editor.add_after("condition", "false", "fail", down=120)
    editor.add_after("condition", "true", "human", down=-120)
    editor.field("Add to Editable").click()
    editor.field("Editable 1").fill("total")
    editor.add_after("human_in_loop", "approved", "transform")
    editor.field("Expression").fill("100 / item.total")
    editor.test('{"body": {"total": 20}}', "Failed")
    expect(editor.node("fail").locator(".card")).to_have_attribute("data-status", "failed")
    expect(page.locator(".react-flow__edge.taken")).to_have_count(2)

    editor.publish()
    _, url, _, header, *_ = shlex.split(editor.dialog.get_by_role("region", name="curl").locator("pre").inner_text())
    editor.click("Done")
    posted = urllib3.request("POST", url, json={"id": WIDE, "total": 250}, headers=dict([header.split(": ")]))
    site.wait(run_id := posted.json()["run_id"], "waiting")

    run_page = page.context.new_page()
    run_page.goto(f"/admin/automations/run/{run_id}/change/")
    expect(run_page.locator(".toolbar .status")).to_have_text("Waiting")
    inbox = page.context.new_page()
    inbox.goto("/inbox/")
    inbox.get_by_label("total").fill("0")
    inbox.get_by_role("button", name="Approve").click()
    expect(run_page.locator(".toolbar .status")).to_have_text("Failed")  # with no reload

    editor.node("transform").click()
    editor.field("Expression").fill("[item.id, item.total]")
    editor.click("Publish")
    expect(editor.dialog.locator(".added")).to_contain_text("[item.id, item.total]")
    editor.click("Replay past runs")
    expect(editor.dialog).to_contain_text("would no longer fail")
    editor.click("Publish now")
    editor.click("Done")
    run_page.get_by_role("button", name="Retry in the newest version").click()
    expect(run_page.locator(".toolbar .status")).to_have_text("Succeeded")
    run_page.locator('[data-id="transform"]').click()
    expect(run_page.get_by_role("region", name="Output")).to_contain_text(str(WIDE))
    assert site.record(run_id)["output"] == {"value": [WIDE, 0]}


def test_markup_stays_text_and_a_loop_pages_by_item(editor, page, site):
    document = flow(node("each", "core.for_each"), node(MARKUP, text="{{ $json }}"), name=f"Flow {MARKUP}")
    editor.open(document)
    editor.publish()
    run_id = site.api(f"flows/{editor.id}/run/", {"input": ["first", MARKUP]}).json()["run_id"]
    assert step(site.wait(run_id), MARKUP)["output"] == {"text": MARKUP}
    for path in ("flow/", "run/", f"flow/{editor.id}/change/", f"run/{run_id}/change/"):
        page.goto(f"/admin/automations/{path}")
        expect(page.locator("#content")).to_contain_text(MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)
    editor.node(MARKUP).click()
    expect(page.get_by_role("region", name="Output")).to_contain_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)
    editor.click("Previous step")
    expect(page.get_by_role("region", name="Output")).to_contain_text("first")


def test_renaming_copying_moving_and_undoing(editor, page):
    editor.open(flow(node("set", n=WIDE), node("set1", n="{{ steps.set.n }}"), name="Edits"))
    editor.node("set").click()
    editor.rename("first one")
    assert editor.settings("set1") == {"values": {"n": '{{ steps["first one"].n }}'}}
    editor.node("set1").click(modifiers=["Control"])
    page.keyboard.press("Control+c")
    page.keyboard.press("Control+v")
    expect(page.locator(".card")).to_have_count(5)
    assert editor.settings("set_2") == {"values": {"n": '{{ steps["first one_2"].n }}'}}
    assert editor.settings("first one_2") == {"values": {"n": WIDE}}
    page.keyboard.press("Delete")
    expect(page.locator(".card")).to_have_count(3)
    before = editor.saved()
    editor.drag(editor.node("set1"), 900, 650)
    assert editor.saved()["nodes"][2]["position"] != before["nodes"][2]["position"]
    page.keyboard.press("Control+z")
    assert editor.saved() == before
    for _ in range(3):
        page.keyboard.press("Control+z")
    page.keyboard.press("Control+Shift+z")
    assert editor.saved() == before


def test_forms_come_from_schemas_and_work_by_keyboard(editor, page):
    editor.open(flow(node("in", "trigger.schedule", every_minutes=5), node("total", n=1), name="Forms"))
    editor.node("in").click()
    editor.click("Weekly")
    page.get_by_label("tue").check()
    expect(page.get_by_role("region", name="Next times")).to_contain_text("Tue")
    page.keyboard.press("Escape")

    editor.node("total").focus()
    page.keyboard.press("Enter")
    for words in ("n", "probe add"):
        page.keyboard.type(words)
    page.keyboard.press("Enter")  # a project's own node, for which there is no JavaScript
    editor.field("Name").fill("team")
    editor.click("Use a variable for On commit fails")
    page.keyboard.type("{{ steps.total.n")
    expect(page.get_by_role("option").first).to_have_text("steps.total.n")
    page.get_by_role("option").first.click()
    assert editor.settings("probe_add_group") == {"name": "team", "on_commit_fails": "{{ steps.total.n }}"}

    editor.click("Add node")
    editor.pick("record update")
    editor.field("Model").click()
    page.get_by_role("option", name="shop.order").first.click()
    editor.field("Add to Values").click()
    editor.field("Values name 1").click()
    page.get_by_role("option", name="status").click()
    editor.field("Values value 1").fill("paid")
    editor.click("Options")
    page.get_by_label("If it fails").select_option("branch")
    expect(editor.node("record_update")).to_contain_text("error")
    assert editor.settings("record_update") == {"model": "shop.order", "values": {"status": "paid"}}
    assert editor.settings("in") == {"weekly": {"days": ["tue"]}}


def test_unsaved_work_outlives_the_tab_and_another_editors_save(editor, page, site):
    editor.open(flow(node("a"), name="Careful"))
    editor.node("a").click()
    editor.rename("mine")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.reload()
    editor.click("Restore")
    assert asked == ["beforeunload"]

    site.ask("import", site.file(flow(node("theirs"), name="Careful")))
    editor.click("Save")
    editor.click("Load theirs")
    expect(editor.node("theirs")).to_be_visible()
    editor.click("Undo")
    editor.click("Save")
    editor.click("Overwrite theirs")
    expect(editor.dialog).to_have_count(0)
    assert [each["name"] for each in editor.saved()["nodes"]] == ["start", "mine"]


def test_examples_export_import_and_versions(editor, page, tmp_path):
    page.goto("/admin/automations/flow/add/")
    page.get_by_role("button", name=re.compile("Invoice total")).click()
    editor.publish()
    editor.click("Done")
    with page.expect_download() as download:
        editor.menu("Export")
    first = download.value.path().read_text()
    (tmp_path / "other.json").write_text(
        '{"name": "x", "nodes": [{"name": "only", "type": "trigger.manual"}]}', "utf-16"
    )
    with page.expect_file_chooser() as chooser:
        editor.menu("Import a file")
    chooser.value.set_files(tmp_path / "other.json")
    expect(page.locator(".card")).to_have_count(1)
    editor.publish()
    editor.click("Done")
    editor.menu("Version history")
    page.get_by_role("button", name=re.compile("^Version 1")).click()
    editor.click("Open version 1 in the editor")
    expect(editor.node("only")).to_have_count(0)
    assert len(editor.saved()["nodes"]) == len(json.loads(first)["nodes"]) > 1


def test_nothing_is_lost_by_renaming_or_by_looking_at_an_alternative(editor, page):
    call = node("call", "http.request", url="https://example.com/ab", json={"n": "{{ $json.n }}"}, headers={"a": "b"})
    which = node("which", "core.switch", value=1, cases=["paid", "open"])
    editor.open(flow(which, call, name="Gentle"))
    editor.node("call").click()
    editor.field("Node name").fill("fetch")
    editor.field("URL").click()
    expect(editor.node("fetch")).to_be_visible()
    page.keyboard.press("Backspace")
    for button in ("Form", "JSON", "Use a variable for Headers", "Use a variable for Headers"):
        editor.click(button)
    for kind in ("Number", "Text"):
        editor.field("Kind of JSON value 1").select_option(kind)
    editor.field("Node name").fill("typed")
    page.keyboard.press("Control+s")
    expect(editor.node("typed")).to_be_visible()
    assert editor.settings("typed") == call["settings"] | {"url": "https://example.com/a"}

    page.get_by_role("button", name="Fit View").click()
    editor.node("which").click()
    editor.field("Cases 1").fill("Paid")
    expect(page.get_by_label("From which (Paid) to typed")).to_be_attached()


def test_a_browser_action_is_written_as_json_and_its_failure_offers_the_screenshot(editor, page, endpoint):
    endpoint.reply("/shop", 200, b"Closed", **{"Content-Type": "text/html"})
    editor.open(flow(node("act", "browser.action") | {"retry": {"attempts": 1}}, name="Shopping"))
    editor.node("act").click()
    labels = editor.panel.locator(".field > .label")
    expect(labels).to_have_text(["Definition*", "Session", "Bridge", "Inputs", "Timeout seconds", "Picker"])
    steps = [go(f"{endpoint.url}/shop"), on("click", "#buy", wait_seconds=0)]
    editor.field("Definition").fill(json.dumps({"steps": steps}))
    editor.test("{}", "Failed")
    editor.panel.get_by_text("Result", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the screenshot").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_flow_that_cannot_work_says_so_and_is_not_published_again(editor, page, site):
    assert "may sign" in site.command("secret", "set", "SIGNER", "--signing", input="value").stdout
    editor.open(flow(node("sign", "crypto.hmac", secret="SIGNER"), name="Signer"))
    editor.publish()
    site.ask("secret", "delete", "SIGNER")
    page.reload()
    expect(page.get_by_role("region", name="Problems")).to_contain_text('There is no secret called "SIGNER"')
    editor.click("Publish")
    editor.click("Publish now")
    expect(editor.dialog).to_contain_text("cannot be published")
    assert "may sign" in site.command("secret", "set", "SIGNER", "--signing", input="value").stdout
    editor.click("Publish now")
    expect(page.get_by_role("region", name="Problems")).to_have_count(0)
