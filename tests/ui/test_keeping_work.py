"""Work is neither lost nor mixed up: under latency, in two tabs, after a reload or a kill."""

from playwright.sync_api import expect

from benchmarks.server import serving
from tests.ui.actions import (
    add_latency,
    bring,
    diagnose,
    download,
    field,
    named,
    open_tab,
    press,
    settle,
    unfold,
)


def test_a_page_left_open_goes_on_after_the_server_is_killed(visit, trip, rusty, tmp_path):
    with serving(tmp_path) as first:
        page = visit(first.url)
        diagnose(page, rusty)
        bring(page, "survey", trip)
        page.locator("[data-plot=north]").get_by_text("See its photos").click()
        press(page, "Select this page")
        press(page, "Healthy")
        expect(page.locator("#toast")).to_have_text("Saved for 8 photos.")
        press(page, "Back")
        settle(page)
    press(page, "Train on these photos")
    expect(page.locator("#toast")).to_contain_text("did not reach the server")
    page.locator("[data-plot=south] textarea").fill("Typed with no server")
    with serving(tmp_path, port=first.port):
        expect(page.locator("[data-plot=south] textarea")).to_have_text("Typed with no server")
        expect(page.locator("#survey-summary")).to_contain_text(
            "No plot had a clearly unhealthy leaf"
        )
        assert download(page, "Spreadsheet").read_text().count(",healthy,,yes,") == 8
        open_tab(page, "diagnose")
        expect(page.locator("#answer .verdict h2")).to_have_text("Unhealthy: rust")


def test_a_note_is_saved_while_it_is_typed(page, trip):
    bring(page, "survey", trip)
    note = page.locator("[data-plot=south] textarea")
    note.press_sequentially("Wet corner")
    expect(note).to_have_text("Wet corner")  # as the server drew it
    page.reload()
    expect(note).to_have_value("Wet corner")


def test_a_plant_of_several_leaves_is_not_replaced_unasked(page, rusty, healthy):
    page.set_input_files("#diagnose-photo", [rusty, healthy])
    expect(page.locator("#leaves button")).to_have_count(2)
    page.evaluate("() => { window.confirm = (text) => { window.asked = text; return false; } }")
    open_tab(page, "explain")
    page.set_input_files("#explain-photo", healthy)
    assert "replaces the 2 photos" in page.evaluate("asked")
    page.reload()
    open_tab(page, "diagnose")
    expect(page.locator("#leaves button")).to_have_count(2)


def test_an_earlier_answer_stays_covered_until_an_upload_ends(page, rusty, healthy):
    diagnose(page, rusty)
    verdict, held = page.locator("#answer .verdict h2"), []
    page.route("**/app/uploads/**", lambda route: held.append(route))
    with page.expect_request("**/app/uploads/**"):
        page.set_input_files("#diagnose-photo", healthy)
    page.evaluate(
        """() => {
            document.querySelector("#diagnose").ariaBusy = "true";
            document.dispatchEvent(new Event("visibilitychange"));
        }"""
    )
    expect(page.locator("#diagnose")).to_have_attribute("aria-busy", "false")  # drawn again
    assert verdict.is_hidden()
    held.pop().abort()
    expect(verdict).to_be_visible()
    expect(verdict).to_have_text("Unhealthy: rust")


def test_a_correction_lands_on_the_photo_that_is_shown_despite_latency(page, trip):
    bring(page, "survey", trip)
    press(page, "Browse and correct")
    tiles = page.locator(".tile")
    expect(tiles).to_have_count(16)
    add_latency(page, 400)
    names = [tiles.nth(at).get_attribute("data-name") for at in (0, 1)]
    tiles.nth(0).locator(".zoom").click()
    tiles.nth(1).locator(".zoom").dispatch_event("click")
    expect(page.locator(".close-up figcaption")).to_contain_text(names[1])
    page.locator("#relabel").get_by_label("Scab", exact=True).check()
    press(page, "Save the label")
    expect(page.locator("#toast")).to_have_text("Saved for 1 photo.")
    press(page, "All photos")
    expect(tiles.filter(has_text="✓")).to_have_attribute("data-name", names[1])


def test_two_tabs_keep_each_others_corrections(page, url, trip):
    bring(page, "survey", trip)
    press(page, "Browse and correct")
    (other := page.context.new_page()).goto(url)
    open_tab(other, "survey")
    press(other, "Browse and correct")
    for number, tab in enumerate((page, other)):
        tab.locator(".tile input").nth(number).check()
    for tab in (page, other):
        press(tab, "Healthy")
    for tab in (page, other):
        expect(tab.locator(".tile", has_text="✓ Healthy")).to_have_count(2)


def test_a_result_for_an_earlier_photo_never_appears(page, rusty, healthy):
    diagnose(page, rusty)
    open_tab(page, "explain")
    page.check("[name=methods][value=occlusion]")
    expect(page.locator("#maps")).to_contain_text("Occlusion for Default")
    add_latency(page, 400)
    page.set_input_files("#explain-photo", healthy)
    page.evaluate(
        """() => { window.shown = []; const maps = () => document.querySelector("#maps").innerText;
            new MutationObserver(() => shown.push(maps()))
                .observe(document.body, {subtree: true, childList: true, attributes: true}); }"""
    )
    expect(page.locator("#maps")).to_contain_text("Occlusion: Healthy")
    assert not [text for text in page.evaluate("shown") if "Rust" in text]


def test_photo_crop_and_model_are_one_for_all_tabs_and_outlast_a_reload(page, rusty):
    diagnose(page, rusty)
    named(page, "crop").select_option("apple")
    named(page, "model").select_option("simplecnn")
    settle(page)
    open_tab(page, "explain")
    page.reload()
    expect(page.locator("#maps")).to_contain_text("(SimpleCNN, combined)")
    open_tab(page, "diagnose")
    expect(named(page, "crop")).to_have_value("apple")
    expect(page.locator("#diagnose .shot")).to_have_attribute("title", rusty.name)


def test_classes_add_up_across_a_reload_and_can_be_merged_and_deleted(page, leaves):
    add_latency(page, 200)
    open_tab(page, "train")
    for count, (kind, name) in enumerate(
        {"healthy": "healthy", "rust": "../rust", "spot": "test"}.items(), 1
    ):
        field(page, "Class of all these photos").fill(name)
        page.set_input_files("#train-files", sorted((leaves / kind).iterdir())[:3])
        expect(page.locator("#overview h2")).to_contain_text(f"{3 * count} photos in {count} class")
        if count == 2:
            page.reload()
    press(page, "Rename, merge or correct classes")
    page.locator("[data-class=test] summary").click()
    page.locator("[data-class=test] select").select_option("../rust")
    press(page, "Save")
    expect(page.locator("[data-class='../rust'] summary")).to_contain_text("6 photos")
    unfold(page, "Rename, save or delete this collection")
    press(page, "Delete the collection")
    expect(page.get_by_role("button", name="Try a sample set")).to_be_visible()


def test_work_outlasts_a_reload_where_the_browser_refuses_storage(page, rusty):
    page.add_init_script(
        """Object.defineProperty(window, "localStorage", {configurable: true,
            get() { throw new DOMException("denied", "SecurityError"); }})"""
    )
    page.reload()
    diagnose(page, rusty)
    page.reload()
    expect(page.locator("#answer .verdict h2")).to_have_text("Unhealthy: rust")
