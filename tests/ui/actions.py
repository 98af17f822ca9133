"""What a person does in the page. Nothing here waits for a time, or tries twice."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True}


def settle(page):
    """Until the server has no more work for the panels on show."""
    page.wait_for_function(
        """() => [...document.querySelectorAll(".panel")].filter((panel) => panel.offsetParent)
            .every((panel) => panel.ariaBusy === "false" && !panel.matches(".stale, .replacing"))
            && document.querySelector("#header h1") && !document.querySelector(".working")"""
    )


def add_latency(page, milliseconds):
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    limits = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", limits | {"latency": milliseconds})


def diagnose(page, photo):
    page.set_input_files("#diagnose-photo", photo)
    expect(page.locator("#diagnose .shot")).to_have_attribute("title", photo.name)
    expect(page.locator("#answer .verdict")).to_be_visible()


def open_tab(page, name):
    page.click(f"#{name}-tab-button")


def bring(page, tab, files):
    open_tab(page, tab)
    page.set_input_files(f"#{tab}-files", files)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def unfold(page, title):
    page.locator("summary:visible", has_text=title).click()


def field(page, label):
    return page.get_by_label(label).locator("visible=true")


def named(page, name):
    return page.locator(f"[name={name}]:visible")


def download(page, button):
    with page.expect_download() as saving:
        press(page, button)
    return saving.value.path()
