import pytest

from sidelight.report import wording
from tests.report import made_up


def said(shares, group, **changes):
    comparison = made_up.comparison(tuple(shares), unique=0, common=0)
    return wording.sentence(comparison, made_up.pattern("p", group, shares, **changes))


@pytest.mark.parametrize(
    ("shares", "group", "changes", "expected"),
    [
        ({"a": 0.02, "b": 0.41}, "b", {}, "in 41% of “b” images, against 2% of “a”"),
        (
            {"a": 0.5, "b": 0.1, "c": 0},
            "a",
            {},
            "in 50% of “a” images, against at most 10% elsewhere",
        ),
        (
            {"a": 0.5, "b": 0, "c": 0},
            "a",
            {},
            "in 50% of “a” images, against none elsewhere",
        ),
        (
            {"a": 0.5, "b": 0.4, "c": 0.01},
            "a",
            {"shared_with": ("b",)},
            "in 50% of “a” images and 40% of “b”, against 1% of “c”",
        ),
        (
            {"a": 0.5, "b": 0.4, "c": 0.01},
            "a",
            {"lacking_in": "c", "shared_with": ("b",)},
            "in only 1% of “c” images, against 50% of “a”",
        ),
        ({"a": 0.5, "b": 0.4, "c": 0.7}, None, {}, "in 40% to 70% of each group"),
        (
            {"a": 0, "b": 0.1, "c": 0.7},
            "c",
            {"trend": "new"},
            "rising from 0% of “a” images to 70% of “c”",
        ),
        (
            {"a": 0.7, "b": 0.1, "c": 0},
            "a",
            {"trend": "fading"},
            "falling from 70% of “a” images to 0% of “c”",
        ),
        (
            {"new": 0.3},
            "a",
            {"before": {"a": 0.4, "b": 0.02}},
            "in 30% of “new” images; before, in 40% of “a” and 2% of “b”",
        ),
    ],
)
def test_sentence_states_the_prevalence(shares, group, changes, expected):
    assert said(shares, group, **changes) == f"Regions alike in texture: {expected}."


def test_sentence_marks_what_is_less_than_a_fact():
    shares = {"a": 0.4, "b": 0.0}
    assert said(shares, "a", name="snow").startswith("“snow” (a model's suggestion):")
    assert said(shares, "a", significant=False).endswith("Descriptive only.")
    assert said(shares, "a", description="a border").startswith("A border:")
    assert "always at the top left" in said(shares, "a", position="top left")


def test_a_place_is_said_once():
    sentence = said({"a": 0.4, "b": 0}, "a", position="top", description="a dot, always at the top")
    assert sentence.count("at the top") == 1


def test_shares_are_the_counts_even_where_an_old_result_stored_an_estimate():
    assert said({"a": 0.37, "b": 0.03}, "a", counts={"a": 40, "b": 0}).endswith(
        "in 40% of “a” images (40 of 100), against 0% of “b” (0 of 100)."
    )


def test_unreadable_files_are_a_share_of_all_the_files():
    sentence = said({"a": 0, "b": 0}, "a", counts={"a": 1, "b": 0}, cue="unreadable")
    assert "of “a” files (1 of 101)" in sentence


def test_shortened_names_keep_their_ends_and_stay_distinct():
    ends = ["hospital north wing scanner 1", "hospital north wing scanner 2"]
    assert list(wording.shortened(ends, 11).values()) == ["hospi…ner 1", "hospi…ner 2"]
    middles = ["hospital north scanner", "hospital south scanner"]
    assert list(wording.shortened(middles, 11).values()) == middles


def test_only_none_and_all_read_as_such():
    shares = [0, 0.0004, 0.004, 0.0099, 0.415001, 0.996, 0.9999, 1]
    expected = ["0%", "<0.1%", "0.4%", "1%", "42%", "99.6%", ">99.9%", "100%"]
    assert list(map(wording.percent, shares)) == expected


def test_the_least_p_value_of_a_permutation_test_is_a_bound():
    said = [wording.p_value(*call) for call in [(0.001, 999), (0.002, 999), (1e-9,)]]
    assert said == ["p ≤ 0.001", "p = 0.002", "p < 0.0001"]


def test_times_read_as_in_a_player():
    times = list(map(wording.timestamp, [0, 2.54, 59.97, 3725.5]))
    assert times == ["0:00.0", "0:02.5", "1:00.0", "1:02:05.5"]
