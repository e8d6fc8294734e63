"""The pages under django-unfold."""

from itertools import chain

import pytest
from playwright.sync_api import expect

from tests.browser import tour

# Fields that have neither a border nor a background of their own, as Unfold's reset leaves them.
UNSEEN_FIELDS = """() => [...document.querySelectorAll(
    ":is(.automations-form, #login-form) :is(input, textarea, select):not(.selector *, [type=checkbox])"
)].filter((field) => field.checkVisibility() && getComputedStyle(field).borderTopWidth === "0px")
  .map((field) => field.name)"""
BRIGHTNESS = """(element) => {
    const paint = new OffscreenCanvas(1, 1).getContext("2d"), style = getComputedStyle(element);
    return [style.color, style.backgroundColor].map((colour) => {
        paint.fillStyle = colour;
        paint.fillRect(0, 0, 1, 1);
        return paint.getImageData(0, 0, 1, 1).data[1];
    });
}"""


@pytest.fixture(scope="module")
def site_env():
    return {"DJANGO_SETTINGS_MODULE": "tests.browser.settings.unfold"}


@pytest.fixture(scope="module")
def ids(site):
    return tour.fill(site)


def test_every_page_shows_its_fields_and_fits_a_phone(editor, page, ids):
    page.set_viewport_size({"width": 390, "height": 740})
    for name in chain(tour.editor_pages(editor, *ids), tour.admin_pages(page), tour.module_pages(page)):
        assert page.evaluate(UNSEEN_FIELDS) == [], name
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_canvas_fills_the_window_in_the_themes_colours(editor, page, ids, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(f"/admin/automations/flow/{ids[0]}/change/")
    text, card = editor.node("qq code").locator(".card").evaluate(BRIGHTNESS)
    assert (card - text if scheme == "light" else text - card) > 150
    canvas = page.locator(".canvas").bounding_box()
    assert canvas["width"] == 1366
    assert canvas["y"] < 120
    assert canvas["y"] + canvas["height"] == 768


def test_a_list_adds_filters_and_acts(page, ids):
    page.goto("/admin/automations/secret/")
    page.get_by_title("Add secret").click()
    tour.submit(page, name="KEY", value="long enough")
    expect(page.locator("#result_list")).to_contain_text("KEY")

    page.goto("/admin/automations/run/")
    page.get_by_text("Filters").first.click()
    page.get_by_role("link", name="Waiting", exact=True).click()
    expect(page.locator("#result_list tbody tr")).to_have_count(2)
    page.locator("#action-toggle").check()
    page.get_by_label("Action", exact=True).select_option("cancel")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("2 cancelled.")).to_be_visible()


def test_a_member_who_is_not_staff_signs_in_and_gets_no_link_into_admin(browser, site):
    site.shell("from django.contrib.auth.models import User; User.objects.create_user('mia', password='long enough')")
    with browser.browser.new_context(base_url=site.url) as context:
        page = context.new_page()
        page.goto("/members/automations/token/")
        page.get_by_label("Username").fill("mia")
        page.get_by_label("Password").fill("long enough")
        assert page.evaluate(UNSEEN_FIELDS) == []
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_title("Add token")).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
        expect(page.locator("a[href^='/admin/']")).to_have_count(0)
