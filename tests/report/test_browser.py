"""The report in Chromium."""

import pytest

from sidelight.report.page import render_report
from sidelight.results.result import Result
from tests.report import made_up

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def show(chromium, tmp_path):
    """Open a page from disk, offline. Any error or request of its own fails the test."""
    problems, pages = [], []

    def show(content, fragment="", **options):
        file = tmp_path / "page.html"
        file.write_text(content if isinstance(content, str) else render_report(content), "utf-8")
        page = chromium.new_page(offline=True, **options)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on(
            "request", lambda sent: sent.url.startswith(file.as_uri()) or problems.append(sent.url)
        )
        page.goto(file.as_uri() + fragment)
        return page

    yield show
    for page in pages:
        page.close()
    assert problems == []


def overflows(page, selector):
    return page.locator(selector).evaluate("node => node.scrollWidth > node.clientWidth")


def test_a_pattern_opens_and_steps_by_keyboard(show):
    page = show(made_up.comparison())
    opener = page.get_by_label("Open winter-1")
    opener.press("Enter")
    expect(page.locator("#members figure")).to_have_count(6)
    expect(page.locator("#lookalikes .file")).to_have_text(["summer/6.jpg", "summer/7.jpg"])
    expect(page.locator("#opened-chart li")).to_have_text(["winter40%32–48%", "summer2%2–2%"])
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog .id")).to_have_text("summer-1")
    assert page.url.endswith("#open=summer-1")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    expect(opener).to_be_focused()


def test_the_switch_changes_every_picture(show):
    page = show(made_up.comparison(), "#open=winter-1")
    widths = "all => Promise.all(all.map(one => one.decode().then(() => one.naturalWidth)))"
    fill = "path => getComputedStyle(path).fill"
    assert page.locator("dialog img").evaluate_all(widths) == [16] * 8
    faint = page.locator("dialog .veil path").first.evaluate(fill)
    page.get_by_label("Crop").press("ArrowRight")
    assert page.locator("dialog .veil path").first.evaluate(fill) != faint
    page.get_by_label("Whole image").check()
    assert page.locator("dialog img").evaluate_all(widths) == [32] * 8
    frame = page.locator("dialog svg").first.bounding_box()
    assert frame["width"] == pytest.approx(2 * frame["height"], abs=1)


def test_the_list_of_files_downloads_and_copies(show):
    page = show(made_up.comparison(), "#open=winter-1", permissions=["clipboard-read"])
    winter = "".join(f"winter/{number}.jpg\n" for number in range(6, 0, -1))
    page.select_option("#which-files", "own")
    expect(page.locator("#file-note")).to_have_text("6 of 7 listed.")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.path().read_text() == winter

    page.select_option("#which-files", "all")
    expect(page.locator("#file-list")).to_contain_text("summer/0.jpg")
    page.click("#copy")
    assert page.evaluate("navigator.clipboard.readText()") == winter + "summer/0.jpg\n"


def test_a_picture_has_its_place_in_the_list_and_downloads_down_to_it(show):
    page = show(made_up.comparison(), "#open=winter-1")
    third = page.locator("#members figure").nth(2)
    expect(third).to_contain_text("#3 of 7")
    with page.expect_download() as download:
        third.get_by_text("Download to here").click()
    assert download.value.path().read_text() == "winter/6.jpg\nwinter/5.jpg\nwinter/4.jpg\n"


def test_an_opened_match_has_every_group_before_and_now(show):
    months = [f"month {number}" for number in range(24)]
    page = show(made_up.matched(months, months, ordered=True), "#open=month 0-1")
    expect(page.locator("#originals img")).to_have_count(3)
    for chart in ("#opened-chart", "#before-chart"):
        expect(page.locator(f"{chart} li bdi")).to_have_text(months)
        expect(page.locator(f"{chart} .timeline")).to_have_count(1)


def test_hostile_names_stay_text(show):
    page = show(made_up.hostile(), viewport=PHONE)
    expect(page.locator(".scope b")).to_contain_text(list(made_up.HOSTILE))
    expect(page.locator("#leaks img")).to_have_count(2)
    assert not overflows(page, "html")
    for number, name in enumerate(made_up.HOSTILE):
        page.select_option(".filter select", name)
        page.locator("#findings .open:visible").click()
        expect(page.locator("#opened-chart li bdi").nth(number)).to_have_attribute("title", name)
        expect(page.locator("#file-list")).to_contain_text(f"{name}/6.jpg")
        assert not overflows(page, "dialog")
        page.keyboard.press("Escape")
    expect(page.locator("script")).to_have_count(3)
    expect(page.locator("[onerror], [onload]")).to_have_count(0)
    assert page.evaluate("window.hacked") is None


def test_fifty_groups_at_phone_width(show):
    page = show(made_up.comparison([f"site {i}" for i in range(50)], unique=60), viewport=PHONE)
    assert not overflows(page, "html")
    page.select_option(".filter select", "site 5")
    expect(page.locator("#findings .id:visible")).to_have_text(["site 5-1", "site 5-2"])
    page.locator("#overview a").nth(40).click()
    expect(page.locator("#opened-chart li")).to_have_count(50)
    expect(page.locator("#opened-chart .marked bdi")).to_have_text("site 40")


def test_dark_on_screen_and_light_on_paper(show):
    page = show(made_up.comparison(), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 20, 23)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("button:visible")).to_have_count(0)


def test_findings_show_without_scripts(show):
    page = show(made_up.comparison(), java_script_enabled=False)
    expect(page.locator("#findings img:visible")).to_have_count(10)
    expect(page.locator("button:visible")).to_have_count(0)


def test_the_notebook_view_works_and_leaves_its_host_alone(show):
    page = show('<meta charset="utf-8"><h1>Notes</h1>' + Result(made_up.hostile())._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("nav").get_by_text("Overview").click()
    frame.locator("#overview a").first.click()
    expect(frame.locator("#file-list")).to_contain_text("6.jpg")
    expect(page.locator("h1")).to_have_css("font-size", "32px")
    assert page.evaluate("document.querySelector('iframe').contentDocument") is None
