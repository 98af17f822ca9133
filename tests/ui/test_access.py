"""Whether people get along on a phone, with a screen reader, or with only a keyboard."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.ui.actions import PHONE, open_tab, press, settle

TABS = ("diagnose", "explain", "compare", "survey", "train")
OVERFLOWING = """() => [...document.querySelectorAll(".panel :is(p, td, th, button, h2, label)")]
    .filter((part) => part.offsetParent && part.getBoundingClientRect().right > innerWidth)
    .map((part) => part.textContent)"""
SMALL_BUTTONS = """() => [...document.querySelectorAll(".panel button")]
    .filter((part) => part.offsetParent && Math.min(part.offsetWidth, part.offsetHeight) < 34)
    .map((part) => part.outerHTML)"""


@pytest.mark.parametrize(("scheme", "locale"), [("light", "en"), ("dark", "fr")])
def test_one_tap_fills_each_tab_of_a_phone_with_nothing_cut_off(visit, url, scheme, locale):
    page = visit(url, color_scheme=scheme, locale=locale, **PHONE)

    def check():
        settle(page)
        assert page.evaluate(OVERFLOWING) == page.evaluate(SMALL_BUTTONS) == []
        faults = Axe().run(page, ".leaf").response["violations"]
        assert [f["id"] for f in faults if f["impact"] in {"serious", "critical"}] == []

    page.locator("#diagnose .strip button").last.click()
    expect(page.locator("#answer .verdict")).to_be_in_viewport()
    expect(page.locator("#diagnose [name=crop]")).to_be_in_viewport()
    for tab in TABS:
        expect(page.locator(f"#{tab}-tab-button")).to_be_visible()
        open_tab(page, tab)
        if tab in ("survey", "train"):
            page.click(f"#{tab} [data-do=bring_sample]")
            expect(page.locator(f"#{tab} [data-place=result] h2")).to_be_in_viewport()
        check()
    press(page, "Browse and correct")
    page.locator(".tile input").first.check()
    expect(page.locator(".toolbar")).to_be_in_viewport()
    check()


def test_the_keyboard_alone_chooses_a_photo(page, rusty):
    settle(page)
    page.on("filechooser", lambda chooser: chooser.set_files(rusty))
    for _ in range(15):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.dataset.choose"):
            break
    page.keyboard.press("Enter")
    expect(page.locator("#answer .verdict h2")).to_have_text("Unhealthy: rust")


def test_the_page_follows_the_browser_and_a_report_its_own_language(visit, url, rusty):
    page = visit(url, locale="es-MX")
    page.set_input_files("#diagnose-photo", rusty)
    expect(page.locator("#answer .verdict h2")).to_contain_text("roya")
    expect(page.locator("#survey-tab-button")).not_to_have_text("Survey")
    page.select_option("#diagnose [name=language]", "pt")
    with page.expect_download() as saving:
        page.click("#diagnose [data-do=report]")
    assert "ferrugem" in saving.value.path().read_text()
