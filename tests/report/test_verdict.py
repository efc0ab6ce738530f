"""What the verdict says in each situation, as the terminal prints it."""

from dataclasses import replace

import pytest

from sidelight.report import text, verdict
from tests.report import made_up

AT_CHANCE = made_up.overall(significant=False, p_value=0.6, accuracy=0.52, interval=(0.45, 0.59))


def said(comparison):
    return "\n".join(text.lines(comparison, 10))


def test_it_opens_with_the_leading_findings_and_how_far_they_go():
    assert said(made_up.of_every_sort()).splitlines()[:2] == [
        "The groups differ. 1 kind of broken file is more frequent in one group than chance"
        " explains. So are 2 patterns in the pictures. Of these, 1 is a likely artefact.",
        "A classifier of the groups is right 90% of the time on held-out images (95% interval 85%"
        " to 93%), and guessing 50%. The findings alone account for 75% of that gain.",
    ]


def test_broken_files_and_artefacts_are_set_apart_and_folded_findings_only_counted():
    lines = said(made_up.of_every_sort()).splitlines()[2:]
    assert [line.partition(":")[0] for line in lines if line] == [
        "Broken files",
        "  summer-2",
        "Likely artefacts",
        "  summer-1",
        "Other findings",
        "  winter-1",
        "    On fresh images, expect about 36% of “winter” and 1% of “summer”. Folded under it",
    ]


def test_many_artefacts_leave_room_for_the_first_subject():
    made = made_up.with_patterns(made_up.comparison(unique=30), nature="processing")
    assert "summer-15:" in said(made_up.with_changes(made, {"summer-15": {"nature": "subject"}}))


def test_a_classifier_at_chance_has_no_gain_to_account_for():
    words = said(made_up.comparison(overall=AT_CHANCE))
    assert "no better than chance" in words and "account" not in words


def test_a_difference_that_only_the_overall_test_finds():
    words = said(made_up.comparison(unique=0, verdict="different", overall=made_up.overall()))
    assert "no single pattern carries the difference" in words and "account" not in words


@pytest.mark.parametrize(
    ("overall", "pictures"), [(None, "was not tested"), (AT_CHANCE, "No difference was found")]
)
def test_broken_files_alone_are_no_verdict_on_the_pictures(overall, pictures):
    made = made_up.with_patterns(made_up.comparison(unique=1, overall=overall), cue="blank")
    assert verdict.headline(made) == "The groups differ in their broken files"
    assert pictures in verdict.explanation(made)


def test_unchecked_groups_stand_beside_the_verdict():
    made = made_up.comparison(unique=0, unchecked=("summer",))
    assert verdict.headline(made) == "No difference found in what could be checked"
    assert "Not checked: the pictures of “summer”." in said(made)
    assert "Nothing here is a finding" in said(replace(made, verdict="untested"))


def test_find_without_groups_counts_images_and_trusts_the_phrase():
    made = made_up.comparison(("all",), 0, 1, command="find", verdict="matched")
    made = made_up.with_changes(made, {"common-1": {"name": "a ruler", "counts": {"all": 7}}})
    assert said(made).splitlines() == [
        "Found in 7 images. The search covered 100 images. No groups were compared.",
        "",
        "What was looked for:",
        "  common-1: “a ruler”: in 7% of the images (7 of 100).",
    ]


def test_find_with_groups_lists_what_does_not_differ_too():
    words = said(made_up.comparison(unique=1, command="find"))
    assert "Of 2 things looked for in 200 images, 1 is more frequent" in words
    assert "No difference found:\n  common-1" in words


def test_a_match_of_queries_lists_them_under_their_own_names():
    made = made_up.with_patterns(made_up.matched(("new",), ("all",)), name="a ruler", kind="common")
    words = said(replace(made, original=replace(made.original, command="find")))
    assert "“a ruler”: in 40% of “new” images; before, in 50% of “all” (30 of 60)." in words


def test_every_option_that_is_not_a_default_is_disclosed():
    settings = {"by": "site", "unit": "path", "control": None, "seed": 0, "method": "d2c2"}
    settings |= {"ignore": [], "cues": ["edges"], "a_later_option": 3, "permutations": 999}
    made = made_up.comparison(settings=settings)
    assert list(map(" ".join, verdict.options(made))) == [
        "grouped by site",
        "one unit for each path",
        "method d2c2",
        "a later option 3",
        "looking with edges and no model",
    ]
    assert "--unit path" in said(made)
