import base64
import gzip
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl

from sidelight.report import charts, page
from sidelight.report.filelists import pack_file_lists
from sidelight.report.page import render_report
from sidelight.report.shares import Share
from tests.report import made_up


def details(html):
    return json.loads(re.search(r'id="details">(.*?)</script>', html)[1])


def unpack(packed):
    content = json.loads(gzip.decompress(base64.b64decode(packed)))
    return [[content["names"][number] for number in numbers] for numbers in content["lists"]]


def test_sections_come_in_order():
    html = render_report(made_up.comparison())
    sections = re.findall(r'<section id="(\w+)"', html)
    assert sections == ["verdict", "findings", "overview", "common", "data"]


def test_untested_patterns_are_not_findings():
    comparison = made_up.comparison(verdict="untested")
    html = render_report(made_up.with_patterns(comparison, significant=False, p_value=0.2))
    assert re.findall(r'data-part="(\w+)"', html) == ["descriptive", "common"]
    assert html.count("not a finding</span>") == 2
    assert "p = 0.2" not in html


def test_a_comparison_without_patterns_has_a_page():
    html = render_report(made_up.comparison(unique=0, common=0))
    assert re.findall(r'<section id="(\w+)"', html) == ["verdict", "data"]


def card(html, id):
    cards = re.findall(r"<article.*?</article>", html, re.S)
    return next(one for one in cards if re.search(r'class="id" title="(.*?)"', one)[1] == id)


def captions(html):
    return re.findall(r"<figcaption><b>(.*?)</b>", html)


def test_broken_files_and_artefacts_come_first_and_folded_findings_under_their_parent():
    html = render_report(made_up.of_every_sort())
    leading = ["summer-2", "summer-1", "winter-1", "common-1"]
    assert re.findall(r'data-part="(\w+)"', html) == ["broken", "artefacts", "findings", "common"]
    assert re.findall(r'<article.*?class="id" title="(.*?)"', html, re.S) == leading
    assert re.findall(r'<th scope="row">.*?class="id">(.*?)<', html) == leading
    assert 'aria-label="Open winter-2"' in card(html, "winter-1")


def test_a_card_shows_members_between_the_average_and_a_lookalike():
    html = render_report(made_up.of_every_sort())
    assert captions(card(html, "summer-1")) == [
        "Average of the mark",
        "#1",
        "#2",
        "#3",
        "Look-alike",
    ]
    assert "<small>40 of 100</small>" in card(html, "winter-1")
    assert "On fresh images, expect about 36%" in card(html, "winter-1")


def test_unreadable_files_are_listed_in_place_of_pictures():
    unreadable = card(render_report(made_up.of_every_sort()), "summer-2")
    assert '<code>summer/6.jpg</code> <span class="muted">cut short' in unreadable
    assert "<img" not in unreadable


def test_a_match_shows_the_original_and_every_group_before_and_now():
    months = [f"month {number}" for number in range(12)]
    html = render_report(made_up.matched(("new",), months))
    assert "comparison of “<bdi>trip</bdi>”" in html and "alice" not in html
    assert captions(html) == ["Before", "Before", "#1", "#2", "#3"]
    assert html.count("<b>50%</b><small>30 of 60</small>") == 12


def test_a_vanished_pattern_shows_what_it_was():
    made = made_up.with_patterns(made_up.matched(("new",), ("a", "b")), counts={"new": 0})
    originals = tuple(one for one in made.examples if one.role == "original")
    html = render_report(replace(made, examples=originals, matches=made.matches.clear()))
    assert captions(html) == ["Before"] * 3
    assert "Now: not found" in html


def test_saved_patterns_that_are_absent_come_last():
    comparison = made_up.with_patterns(made_up.comparison(common=0), before={"old": 0.5})
    absent = replace(comparison.patterns[0], prevalence={"winter": 0.0, "summer": 0.0})
    html = render_report(replace(comparison, patterns=(absent, comparison.patterns[1])))
    assert [pattern["id"] for pattern in details(html)["patterns"]] == ["summer-1", "winter-1"]


def test_ordered_groups_get_a_timeline_through_their_shares():
    html = render_report(made_up.comparison(("1", "2", "3"), unique=1, common=0, ordered=True))
    assert re.findall(r'<polyline points="(.*?)"', html) == ["0,60 500,98 1000,98"]


def test_the_last_pictures_go_first_when_the_page_is_full(monkeypatch):
    comparison = made_up.comparison(unique=20, side=64)
    limit = len(render_report(comparison).encode()) * 3 // 4
    monkeypatch.setattr(page, "MAX_BYTES", limit)
    html = render_report(comparison)
    counts = [len(pattern["examples"]) for pattern in details(html)["patterns"]]
    assert 0.9 * limit < len(html.encode()) <= limit
    assert counts == sorted(counts, reverse=True)
    assert (counts[0], counts[-1]) == (8, 3)


def test_hundreds_of_groups_and_patterns_fit():
    comparison = made_up.comparison([f"group {i}" for i in range(400)], unique=400, side=2)
    html = render_report(comparison)
    assert len(html.encode()) < page.MAX_BYTES
    assert "leaves out the last 101 patterns" in html
    assert details(html)["patterns"][-1]["id"] == "common-1"


def test_file_names_that_are_not_utf8_do_not_stop_the_page():
    skipped = ({"path": "/data/caf\udce9.jpg", "reason": "empty"},)
    assert b"caf?.jpg" in render_report(made_up.comparison(skipped=skipped)).encode()


def test_long_file_lists_keep_their_typical_end_and_short_ones_stay_whole():
    rng = np.random.default_rng(0)
    names = [rng.bytes(16).hex() for _ in range(3000)]
    table = pl.DataFrame({"path": names})
    table = table.with_columns(time=pl.lit(None, pl.Float64), group=pl.lit("g"))
    patterns, tables = made_up.comparison().patterns, [table, table.tail(20), table.reverse()]

    assert unpack(pack_file_lists(patterns, tables, 10**6)) == [
        names,
        names[-20:],
        names[::-1],
    ]
    packed = pack_file_lists(patterns, tables, 30_000)
    long, short, common = unpack(packed)
    assert 20_000 < len(packed) <= 30_000
    assert (long, short) == (names[: len(long)], names[-20:])
    assert 0 < len(common) < len(long)


def test_video_frames_are_listed_with_their_times():
    comparison = made_up.comparison(unique=1, common=0)
    examples = tuple(replace(example, time=62.5) for example in comparison.examples)
    assert "<small>1:02.5</small>" in render_report(replace(comparison, examples=examples))
    frames = comparison.matches.head(1).with_columns(time=pl.lit(62.5))
    assert unpack(pack_file_lists(comparison.patterns, [frames], 999)) == [
        ["/data/winter/6.jpg\t62.5"]
    ]


def test_a_finding_about_resolution_shows_sizes():
    comparison = made_up.comparison()
    assert "80 × 40" not in render_report(comparison)
    assert "80 × 40" in render_report(made_up.with_patterns(comparison, carrier="resolution"))


def test_frame_map_is_lit_where_the_boxes_are():
    drawn = charts.frame_map(made_up.comparison().matches)
    assert drawn == {"rows": ["0" * 24] * 18 + ["0" * 18 + "9" * 6] * 6, "aspect": 2.0}


def test_few_bars_keep_the_patterns_own_group_and_its_rivals():
    pattern = made_up.pattern("p", "d", {"a": 0.1, "b": 0.6, "c": 0.5, "d": 0.4})
    shares = {group: Share(value) for group, value in pattern.prevalence.items()}
    assert [(bar.group, bar.value) for bar in charts.bars(pattern, shares, 1, 2)] == [
        ("b", 60),
        ("d", 40),
    ]
