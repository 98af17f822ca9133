import csv
import io
import re

from playwright.sync_api import expect

from tests.ui.actions import bring, download, field, named, open_tab, press


def test_a_two_visit_zip_ends_in_a_printed_page_for_each_plot(page, trip):
    open_tab(page, "survey")
    named(page, "crop").select_option("bean")
    bring(page, "survey", trip)
    summary, north = page.locator("#survey-summary"), page.locator("[data-plot=north]")
    expect(summary).to_contain_text("Unhealthy leaves in 1 of 2 plots. The worst is north.")
    expect(summary).to_contain_text("16 photos have no GPS position")
    expect(summary).to_contain_text("Files left out: 1")
    expect(north).to_contain_text("3 of 4 leaves are unhealthy (75%). Most often seen: bean rust.")
    field(page, "Farm").fill("Green <Acres>")
    north.locator("textarea").fill("Wet corner by the ditch. " * 24)

    report = page.context.new_page()
    report.set_content(download(page, "Printable report").read_text())
    first, second = report.locator(".sheet").all()
    for text in ("Green <Acres>", "15 May 2026", "up from 25% on 1 May 2026 to 75%", "Wet corner"):
        expect(first).to_contain_text(text)
    assert first.locator(".telling img").count() == first.locator(".steps li").count() == 3
    expect(second).to_contain_text("All 4 leaves with a verdict look healthy.")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", report.pdf(format=paper))) == 2


def test_corrections_reach_the_tally_the_spreadsheet_and_training_and_can_be_undone(page, trip):
    bring(page, "survey", trip)
    page.locator("[data-plot=south]").get_by_text("See its photos").click()
    expect(page.locator("#matching")).to_have_text("8 of 16 photos")
    for label in (["Scab", "Mold"], ["Rot"]):
        page.locator(".tile input").last.check()
        page.click("#relabel summary")
        for name in label:
            page.locator("#relabel").get_by_label(name, exact=True).check()
        press(page, "Save the label")
        expect(page.locator(".tile").last).to_contain_text(label[0])
    press(page, "Undo")
    expect(page.locator(".tile").last).to_contain_text("✓ Mold + Scab")
    page.locator(".tile input").first.check()
    press(page, "It is right")
    expect(page.locator(".tile").first).to_contain_text("✓ Healthy")
    press(page, "Back")

    expect(page.locator("[data-plot=south]")).to_contain_text("1 of 4 leaves is unhealthy")
    rows = csv.DictReader(io.StringIO(download(page, "Spreadsheet").read_text("utf-8-sig")))
    assert [r["symptoms"] for r in rows if r["corrected"] == "yes"] == ["", "mold scab"]
    press(page, "Train on these photos")
    expect(page.locator("#overview h2")).to_contain_text("2 photos in 3 classes")
    field(page, "Also train on the model's unchecked answers").check()
    expect(page.locator("#overview h2")).to_contain_text("16 photos")
