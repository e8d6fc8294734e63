from playwright.sync_api import expect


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
