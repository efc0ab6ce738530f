"""What browsers do differently: history, restored controls, wrapping and printing."""

import re
import shutil
import subprocess
import time

import pytest

from sidelight.report.page import render_report
from sidelight.report.words import ClassWords, render_words
from tests.report import made_up

WARD = "hospital north wing scanner number "
OPENED = "document.querySelector('dialog[open] .id')?.textContent ?? null"


@pytest.fixture(params=["chromium", "firefox"])
def page(request):
    browser = request.getfixturevalue(request.param)
    if request.param == "firefox":
        yield browser
        return
    page = browser.new_page(offline=True)
    yield page
    page.close()


@pytest.fixture
def show(page, tmp_path):
    def show(content, fragment="", name="page.html"):
        file = tmp_path / name
        file.write_text(content if isinstance(content, str) else render_report(content), "utf-8")
        page.goto(file.as_uri() + fragment)

    return show


def becomes(page, expression, expected):
    deadline = time.monotonic() + 10
    while (value := page.evaluate(expression)) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert value == expected


def printed(page):
    """Each word on A4 paper with margins of 1 cm, with its height in points."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs Poppler's pdftotext on the PATH")
    pdf = page.pdf(format="A4", margin=dict.fromkeys(("top", "right", "bottom", "left"), "1cm"))
    command = ["pdftotext", "-bbox", "-", "-"]
    boxes = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()
    words = re.findall(r'yMin="(.*?)".*?yMax="(.*?)">(.*?)</word>', boxes)
    return {word: float(bottom) - float(top) for top, bottom, word in words}


def test_back_closes_a_pattern_and_forward_opens_it(page, show):
    show(made_up.comparison())
    page.click("[aria-label='Open winter-1']")
    page.keyboard.press("ArrowRight")
    becomes(page, OPENED, "summer-1")
    page.go_back()
    becomes(page, f"[{OPENED}, location.href.endsWith('page.html')]", [None, True])
    page.go_forward()
    becomes(page, OPENED, "summer-1")


def test_closing_a_pattern_leaves_nothing_in_the_history(page, show):
    show("<p>Elsewhere", name="elsewhere.html")
    show(made_up.comparison())
    page.click("[aria-label='Open winter-1']")
    page.keyboard.press("Escape")
    becomes(page, "location.href.endsWith('page.html')", True)
    page.go_back()
    becomes(page, "document.body.textContent", "Elsewhere")


def test_the_controls_agree_with_the_page_after_coming_back(page, show):
    show(made_up.comparison())
    page.select_option(".filter select", "summer")
    page.click("[aria-label='Open summer-1']")
    page.click("[value='whole']")
    show("<p>Elsewhere", name="elsewhere.html")
    page.go_back()
    becomes(page, OPENED, "summer-1")
    view = page.evaluate("document.querySelector('.switch :checked').value")
    group = page.evaluate("document.querySelector('.filter select').value")
    becomes(page, "document.querySelector('dialog').dataset.view", view)
    becomes(page, "document.getElementById('pattern-0').hidden", group == "summer")


def test_arrow_keys_keep_to_the_filter(page, show):
    show(made_up.comparison(unique=4))
    page.select_option(".filter select", "winter")
    page.click("[aria-label='Open winter-1']")
    page.keyboard.press("ArrowRight")
    becomes(page, OPENED, "winter-2")


def test_a_folded_finding_opens_and_leads_back_to_its_parent(page, show):
    show(made_up.of_every_sort())
    page.click("article .folded summary")
    page.click("article [aria-label='Open winter-2']")
    becomes(page, OPENED, "winter-2")
    page.click("#to-parent")
    becomes(page, OPENED, "winter-1")
    page.click("dialog [aria-label='Open winter-2']")
    becomes(page, OPENED, "winter-2")


def test_an_unknown_id_is_said(page, show):
    show(made_up.comparison(), "#open=spring-1")
    notice = "document.querySelector('#notice:not([hidden])')?.textContent"
    assert "no pattern “spring-1”" in page.evaluate(notice)


def test_a_short_name_of_wide_letters_stays_on_one_line(page, show):
    show(made_up.comparison(("MSNBC", "CNN")))
    heights = "[...document.querySelectorAll('.bars bdi')].map(name => name.offsetHeight)"
    assert len(set(page.evaluate(heights))) == 1


def test_an_arabic_class_name_keeps_its_heading_in_order(page, show):
    show(render_words([ClassWords("قطة", 12, [], [])], 12, 1, []))
    parts = "[...document.querySelector('h2').children].map(part => part.getClientRects())"
    (name,), (count,) = page.evaluate(f"{parts}.map(boxes => [...boxes].map(box => box.left))")
    assert name < count


def test_an_opened_pattern_prints_to_its_end_and_stays_open(page, show):
    show(made_up.comparison([f"site{i}" for i in range(60)]), "#open=site0-1")
    words = printed(page)
    assert {"site59", "afterwards."} <= words.keys() and "Overview" not in words
    becomes(page, "document.querySelector('dialog').matches(':modal')", True)


def test_collapsed_cards_and_a_wide_overview_print_legibly(page, show):
    made = made_up.comparison([f"{WARD}{i}" for i in range(45)], unique=28, side=2)
    shares = made.patterns[27].prevalence | {f"{WARD}44": 0.77}
    show(made_up.with_changes(made, {f"{WARD}27-1": {"trend": "fading", "prevalence": shares}}))
    words = printed(page)
    assert "Fading:" in words
    assert words["77"] > 7
    becomes(page, "document.querySelector('.more').open", False)
