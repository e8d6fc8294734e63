"""RecordAdminMixin on a phone, under a strict content security policy."""

import pytest
from playwright.sync_api import expect

from tests.building import flow, node

ORDERS = """
from automations import backend
from django.contrib.auth.models import User
from tests.shop.models import Order, Shop
shop = Shop.objects.create(org=backend().default_organization())
shop.staff.set(User.objects.all())
Order.objects.bulk_create(Order(shop=shop) for _ in range(120))
"""
NAME = "Thank the customer, and tell the warehouse about <it> at once"


@pytest.fixture(scope="module")
def site_env(site_env):
    return site_env | {"EXTRA_APPS": "tests.shop,tests.backoffice"}


def test_a_flow_is_run_once_on_all_rows_and_shows_on_their_pages(page, site, tmp_path):
    site.shell(ORDERS)
    for name in (NAME, "Another"):
        site.api("files/import/", {"file": flow(node("out", id="{{ trigger.record.id }}"), name=name), "publish": True})
    page.set_viewport_size({"width": 360, "height": 740})

    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= 360

    page.goto("/admin/shop/order/")
    page.locator("#action-toggle").check()
    page.get_by_text("Select all 120 orders").click()
    page.locator("select[name=action]").select_option(label="Run a flow on the selected rows")
    page.locator("button[name=index]").click()
    expect(page.get_by_text("each of the 120 selected rows")).to_be_visible()
    page.get_by_label(NAME).check()
    assert fits()
    page.screenshot(path=tmp_path / "choose.png")
    page.get_by_role("button", name="Run the flow").dblclick()
    expect(page.locator(".messagelist")).to_contain_text("have been started")
    page.reload()
    runs = site.api("runs/?limit=500").json()["results"]
    assert (len(runs), {run["flow_name"] for run in runs}) == (120, {NAME})

    [run] = site.api("runs/?record=shop.order:7").json()["results"]
    assert site.wait(run["id"])["output"] == {"id": 7}
    page.goto("/admin/shop/order/7/change/")
    expect(page.get_by_text("Mind the till.")).to_be_visible()
    section = page.get_by_role("region", name="Runs")
    expect(section).to_contain_text("Succeeded")
    assert fits()
    page.screenshot(path=tmp_path / "row.png", full_page=True)
    section.get_by_role("link", name=NAME).click()
    expect(page).to_have_url(f"/admin/automations/run/{run['id']}/change/")
