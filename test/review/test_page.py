"""Drives the review page in Chromium."""

import shutil

import pytest

sync_api = pytest.importorskip("playwright.sync_api")

from uw_debris_perception.reporting.outputs import write_outputs
from uw_debris_perception.review.categories import DEFAULT_CATEGORIES
from uw_debris_perception.review.server import serve_review
from uw_debris_perception.survey.decisions import Status
from uw_debris_perception.survey.repository import FrameKey, SurveyRepository, set_item_status

from support.stored_dives import ITEM_POSITIONS, read_item_rows, write_dive

expect = sync_api.expect
expect.set_options(timeout=30_000)
SECOND_DIVE = "<img src=x>&#?"


@pytest.fixture(scope="module")
def browser():
    if (executable := shutil.which("chromium")) is None:
        pytest.skip("needs Chromium on PATH: apt-get install chromium")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def survey_directory(tmp_path):
    """A survey whose dive `a` has items 1 to 4, followed by a dive with one item."""
    dives = {"a": write_dive(tmp_path / "a"), SECOND_DIVE: write_dive(tmp_path / "b", [(18, 1)], day=1)}
    write_outputs(dives, tmp_path / "output")
    return tmp_path / "output"


@pytest.fixture
def page(browser, survey_directory):
    problems = []
    with serve_review(SurveyRepository(survey_directory), DEFAULT_CATEGORIES, 0) as url:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
        page.goto(url)
        expect(page.locator(".card")).to_have_count(5)
        yield page
        page.close()
    assert problems == []


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    wait_until_saved(page)


def wait_until_saved(page):
    expect(page.locator("#save-state")).to_have_text("✓ Saved")


def get_card(page, key):
    return page.locator(f'.card[data-key="{key}"]')


def read_items(survey_directory, *names):
    return [tuple(getattr(item, name) for name in names) for item in SurveyRepository(survey_directory).all_items]


def get_screen_point(page, x, y):
    """Convert image pixels in the editor to page coordinates."""
    script = "(svg, [x, y]) => (({x, y}) => [x, y])(new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()))"
    return page.locator("#editor-frame").evaluate(script, [x, y])


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()
    wait_until_saved(page)


def test_keyboard_decisions_advance_and_undo_returns(page, survey_directory):
    press_keys(page, "b", "2", "a", "l", "v", "r", "c")
    assert read_items(survey_directory, "status", "rejected_as") == [
        ("accepted", "background"),
        ("rejected", "life"),
        ("rejected", "vehicle"),
        ("rejected", "background"),
        ("collected", "background"),
    ]
    assert read_items(survey_directory, "label", "category")[0] == ("biodegradable", "bag")
    expect(page.locator("#progress-text")).to_have_text("5 of 5 reviewed")

    press_keys(page, "z", "Control+z")
    expect(page.locator("#details-title")).to_have_text("Item 4")
    assert read_items(survey_directory, "status")[2:] == [("rejected",), ("unreviewed",), ("unreviewed",)]


def test_deciding_under_a_status_filter_skips_no_item(page, survey_directory):
    page.get_by_label("Status", exact=True).select_option("unreviewed")
    press_keys(page, "a", "r", "a")
    expect(page.locator(".card")).to_have_count(2)
    expect(page.locator("#details-title")).to_have_text("Item 4")
    assert [status for (status,) in read_items(survey_directory, "status")][:4] == [
        "accepted",
        "rejected",
        "accepted",
        "unreviewed",
    ]


def test_mouse_selection_merge_and_split(page, survey_directory):
    get_card(page, "a:2").click()
    get_card(page, "a:4").click(modifiers=["Control"])
    page.get_by_role("button", name="Merge").click()
    expect(get_card(page, "a:2")).to_contain_text("2 merged")
    expect(page.locator("#views button")).to_have_count(2)
    assert read_items(survey_directory, "id") == [(1,), (2,), (3,), (1,)]

    page.get_by_role("button", name="Split").click()
    expect(page.locator(".card")).to_have_count(5)
    get_card(page, "a:1").click()
    get_card(page, "a:3").click(modifiers=["Shift"])
    page.get_by_label("Category").select_option("net")
    wait_until_saved(page)
    assert read_items(survey_directory, "category") == [("net",)] * 3 + [("",)] * 2


def test_filters_and_names_that_look_like_markup(page):
    page.get_by_label("Dive", exact=True).select_option(SECOND_DIVE)
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card .tags")).to_contain_text(SECOND_DIVE)
    expect(page.locator(".card img")).to_have_js_property("naturalWidth", 320)
    page.get_by_label("Dive", exact=True).select_option("a")
    page.locator("[name=score]").fill("0.53")
    expect(page.locator("#counts")).to_have_text("2 items")
    page.get_by_label("Label", exact=True).select_option("biodegradable")
    expect(page.locator("#empty")).to_have_text("Nothing matches these filters.")


def test_a_note_goes_to_the_item_that_it_was_typed_for(page, survey_directory):
    note = "<b>a rare</b> & =SUM(1)"
    page.keyboard.press("n")
    page.keyboard.type(note)
    get_card(page, "a:3").click()
    expect(get_card(page, "a:1")).to_have_attribute("title", note)
    assert read_items(survey_directory, "note", "status") == [(note, "unreviewed")] + [("", "unreviewed")] * 4
    expect(page.get_by_label("Note")).to_have_value("")


def test_the_map_selects_items(page):
    def get_map_point(position):
        x, y = page.evaluate(
            "async (point) => (await import('/static/map.js')).surveyMap.viewport.project(point)", position
        )
        bounds = page.locator("#map").bounding_box()
        return bounds["x"] + x, bounds["y"] + y

    page.mouse.click(*get_map_point(ITEM_POSITIONS[2]))
    expect(get_card(page, "a:3")).to_have_attribute("aria-selected", "true")
    page.keyboard.down("Shift")
    drag(page, get_map_point((1, 2)), get_map_point((7, -2)))
    expect(page.locator("#details-title")).to_have_text("Item 1 and 1 more")


def test_boxes_are_adjusted_drawn_and_decided(page, survey_directory):
    page.keyboard.press("e")
    expect(page.locator("#editor-frame .handle")).to_have_count(4)
    drag(page, get_screen_point(page, 100, 120), get_screen_point(page, 120, 150))
    drag(page, get_screen_point(page, 70, 90), get_screen_point(page, 60, 90))
    drag(page, get_screen_point(page, 280, 200), get_screen_point(page, 200, 140))
    expect(page.locator("#editor-frame .selected text")).to_have_text("#1000001 Non-biodegradable")
    press_keys(page, "b")
    page.mouse.click(*get_screen_point(page, 240, 40))
    press_keys(page, "l", "Enter")
    expect(page.locator("#editor")).to_be_hidden()

    repository = SurveyRepository(survey_directory)
    boxes = repository.list_boxes(FrameKey("a", 1))
    expected_boxes = [(30, 60, 110, 150), (220, 20, 260, 60), (200, 140, 280, 200)]
    assert [box.box for box, _ in boxes] == [pytest.approx(expected, abs=1) for expected in expected_boxes]
    assert [item.status for _, item in boxes] == ["unreviewed", "rejected", "accepted"]
    assert boxes[2][1].label == "biodegradable"
    assert repository.complete_frames == {FrameKey("a", 1)}


def test_a_frame_without_detections_is_labeled_by_keyboard(page, survey_directory):
    page.get_by_role("button", name="Frames").click()
    expect(page.locator("#counts")).to_have_text("7 frames")
    get_card(page, "a:5").click()
    page.keyboard.press("Enter")
    expect(page.locator("#editor-title")).to_contain_text("Frame 5")
    page.keyboard.press("n")
    expect(page.locator("#editor-frame .handle")).to_have_count(4)
    press_keys(page, *["Shift+ArrowRight"] * 3, "Enter")
    expect(page.locator("#editor-title")).to_contain_text("Frame 1")
    ((box, _),) = SurveyRepository(survey_directory).list_boxes(FrameKey("a", 5))
    assert box.box == pytest.approx((128, 96, 197, 144), abs=1)


def test_the_page_and_the_output_files_follow_changes(page, survey_directory):
    press_keys(page, "r")
    set_item_status(survey_directory.parent / "a", [3], Status.COLLECTED)
    expect(get_card(page, "a:3")).to_contain_text("Collected")
    for _ in range(600):
        if len(read_item_rows(survey_directory)) == 4:
            break
        page.wait_for_timeout(50)
    assert [row["id"] for row in read_item_rows(survey_directory)] == ["2", "3", "4", "1"]


def test_a_failed_save_is_shown(page, survey_directory):
    (survey_directory.parent / "a/decisions.sqlite").mkdir()
    page.keyboard.press("a")
    expect(page.locator("#error")).to_contain_text("The last change was not saved")
    expect(get_card(page, "a:1")).to_have_attribute("data-status", "unreviewed")
