"""The editor, as a user's hands work it."""

import json

from playwright.sync_api import expect


class Editor:
    def __init__(self, page, site):
        self.page, self.site = page, site
        self.panel, self.dialog = page.get_by_role("complementary"), page.get_by_role("dialog")

    def open(self, document):
        self.id = self.site.api("flows/", {"file": document}).json()["id"]
        self.page.goto(f"/admin/automations/flow/{self.id}/change/")
        expect(self.page.locator(".card")).to_have_count(len(document["nodes"]))

    def node(self, name):
        return self.page.locator(f".react-flow__node[data-id={json.dumps(name)}]")

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def menu(self, name):
        self.click("More")
        self.click(name)

    def field(self, name):
        return self.page.get_by_label(name, exact=True)

    def pick(self, words):
        self.field("Search nodes").fill(words)
        self.dialog.locator("[aria-current=true]").click()

    def drag(self, source, x, y):
        source.hover()
        self.page.mouse.down()
        self.page.mouse.move(x, y, steps=5)
        self.page.mouse.up()

    def add_after(self, name, output, words, down=0):
        """By dropping an edge on empty space."""
        self.page.keyboard.press("Escape")
        handle = self.node(name).locator(f'[data-handleid=">{output}"]')
        box = handle.bounding_box()
        self.drag(handle, box["x"] + 70, box["y"] + down)
        self.pick(words)

    def rename(self, name):
        self.field("Node name").fill(name)
        self.page.keyboard.press("Enter")
        expect(self.node(name)).to_be_visible()

    def saved(self):
        self.page.keyboard.press("Control+s")
        expect(self.page.locator(".standing")).not_to_have_text("Unsaved changes")
        flow_id = self.page.url.split("/")[-3]
        return self.site.api(f"flows/{flow_id}/draft/").json()["file"]

    def settings(self, name):
        return next(node for node in self.saved()["nodes"] if node["name"] == name).get("settings")

    def test(self, payload, status="Succeeded"):
        self.click("Test")
        self.field("Payload").fill(payload)
        self.click("Run the test")
        expect(self.page.locator(".test-bar .status")).to_have_text(status)

    def publish(self):
        self.click("Publish")
        self.click("Publish now")
        expect(self.dialog).to_contain_text("is published")
