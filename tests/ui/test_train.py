import shutil

from playwright.sync_api import expect

from tests import drawn
from tests.ui.actions import bring, diagnose, download, field, named, open_tab, press, unfold

POINTS = """(name) =>
    Number(document.querySelector(`#curves [data-name="${name} photos"]`)?.dataset.points)"""


def test_both_curves_grow_in_a_default_run_which_outlasts_a_reload(page, tmp_path):
    drawn.class_folders(tmp_path / "set", 10)
    (tmp_path / "set/rust").rename(tmp_path / "set/<i>flecken")
    bring(page, "train", drawn.zipped(tmp_path / "set", tmp_path / "orchard.zip"))
    expect(page.locator("#overview")).to_contain_text("30 photos in 3 classes")
    press(page, "Rename, merge or correct classes")
    unfold(page, "<i>flecken")
    page.locator("[data-class^='<i>']").get_by_label("Rust").check()
    press(page, "Save")
    press(page, "Back")
    expect(page.locator("#class-chart")).to_contain_text("<i>fleckenread as rust")
    field(page, "A new model").check()
    expect(named(page, "extend")).to_be_hidden()
    unfold(page, "Settings and split")
    named(page, "epochs").fill("200")
    press(page, "Start training")

    for name in ("train", "validation"):
        page.wait_for_function(POINTS, arg=name)
        page.wait_for_function(
            f"(name) => ({POINTS})(name) > {page.evaluate(POINTS, name)}", arg=name
        )
    page.reload()
    expect(page.locator("#run-status")).to_contain_text("of 200")
    press(page, "Stop and keep the best")
    expect(page.locator("#run-result")).to_contain_text("test photos")
    expect(page.locator("#baseline table")).to_contain_text("default")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.set_input_files("#train-photo", drawn.save(drawn.leaf("rust", 99), tmp_path / "new.jpg"))
    expect(page.locator("#try-it .opinion").first).to_contain_text("<i>flecken")

    shutil.copy(download(page, "Download the model"), tmp_path / "mine.zip")
    page.set_input_files("#model-zip", tmp_path / "mine.zip")
    expect(page.locator("#toast")).to_contain_text("is now in the model list")
    press(page, "Use it in all tabs")
    unfold(page, "Your runs and models")
    press(page, "Delete orchard")
    expect(page.locator("#run")).to_be_hidden()
    open_tab(page, "diagnose")
    expect(named(page, "model")).to_have_value("default")


def test_the_sample_set_extends_the_default_in_two_clicks(page, healthy):
    open_tab(page, "train")
    press(page, "Try a sample set")
    press(page, "Start training")
    press(page, "Use it in all tabs")
    open_tab(page, "diagnose")
    expect(named(page, "model")).to_contain_text("Sample-set")
    diagnose(page, healthy)
    expect(page.locator("#answer .verdict h2")).to_have_text("Looks healthy")


def test_a_recipe_shows_its_source_and_its_own_settings_and_keeps_what_was_typed(
    page, leaves, tmp_path
):
    bring(page, "train", drawn.zipped(leaves, tmp_path / "set.zip"))
    field(page, "A published recipe").check()
    expect(page.locator("#publication")).to_contain_text("MobileNetV2")
    unfold(page, "Settings and split")
    named(page, "epochs").fill("7")
    page.get_by_role("combobox", name="Recipe").select_option("simplecnn-combined")
    expect(page.locator("#publication")).to_contain_text("95.12%")
    expect(named(page, "backbone")).to_have_count(0)
    expect(named(page, "epochs")).to_have_value("7")


def test_a_wrong_label_opens_in_the_editor_with_its_suggestion(page, tmp_path):
    folder = drawn.class_folders(tmp_path / "set", 8)
    (folder / "rust/rust3.jpg").rename(folder / "healthy/stray.jpg")
    bring(page, "train", drawn.zipped(folder, tmp_path / "set.zip"))
    press(page, "Check them")
    expect(page.locator(".tile").first).to_have_attribute("data-name", "set/healthy/stray.jpg")
    press(page, "Change to Rust")
    expect(page.locator(".tile").first).to_contain_text("✓ Rust")
