"""Passing, cutting, completing and folding, on small arrays whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sidelight.learn.findings import selection
from sidelight.learn.findings.completion import completions
from sidelight.learn.findings.cuts import best_cut
from sidelight.learn.findings.finding import Finding
from sidelight.learn.findings.folding import Experiment, caused_share
from sidelight.learn.findings.passing import passing
from sidelight.learn.findings.refit import Refit
from sidelight.learn.findings.selection import select
from sidelight.learn.scan.candidates import single_ranking
from sidelight.learn.scan.detectors import Prototype, Tail, Template, detect
from sidelight.learn.scan.permutation import scan
from sidelight.learn.scan.view import Space, View
from sidelight.workflows.diff.discovery import with_appearance
from tests.learn.made_findings import CORNER, FOLDS, MIDDLE, OWN, N, finding, plan, some


class Edits:
    """Imitating a leader gives every image each pattern that `effects` lists for it."""

    def __init__(self, **effects):
        self.effects = effects

    def template(self, finding):
        return None

    def experiment(self, leader, finding):
        if leader.detection.view.name not in self.effects:
            return None
        like = ~leader.detection.present
        before = finding.detection.scores[like][:12]
        caused = finding.detection.view.name in self.effects[leader.detection.view.name]
        return Experiment(like, before, np.ones(12) if caused else before)


def parents(*findings, pixels=None):
    chosen = select(findings, FOLDS, pixels, np.random.default_rng(0))
    return {f.detection.view.name: f.parent and f.parent.detection.view.name for f in chosen}


def test_a_list_ends_where_the_mix_of_groups_changes_though_both_have_the_thing():
    present = some(0.6, 0) | some(0.2, 1, ~OWN)
    scores = present + np.random.default_rng(2).random(N)
    threshold, _ = best_cut(scores, plan(), 0, 1)
    assert np.mean((scores > threshold) == present) > 0.97


def test_a_gap_keeps_a_lucky_run_out_of_the_list():
    scores = -np.random.default_rng(0).random(N)
    scores[:40], scores[40:44] = 1, 0.01
    assert (scores > best_cut(scores, plan(), 0, 1)[0]).sum() == 40


def test_independent_facts_all_lead():
    facts = [finding(f"f{i}", "scene", some(0.4, i)) for i in range(3)]
    assert parents(*facts) == dict.fromkeys(["f0", "f1", "f2"])


def test_two_views_of_one_mark_fold_but_two_marks_on_the_same_images_do_not():
    present = some(0.4, 0)
    mark, view = (
        finding("mark", "spot", present, CORNER),
        finding("view", "spot", present & some(0.8, 1), CORNER),
    )
    other = finding("other", "spot", present & some(0.8, 2), (0.8, 0.8, 0.9, 0.9))
    assert parents(mark, view, other) == {"mark": None, "view": "mark", "other": None}


def test_a_side_effect_and_a_mirror_fold_under_their_cause():
    present = some(0.5, 0)
    subject = finding("subject", "region", present, MIDDLE)
    tint = finding("tint", "measure", present & some(0.4, 1), noise=1, appearance=True)
    mirror = finding("mirror", "scene", ~present, group=1)
    assert parents(subject, tint, mirror) == {
        "subject": None,
        "tint": "subject",
        "mirror": "subject",
    }


def test_each_groups_own_subject_leads():
    cats, dogs = finding("cats", "scene", OWN), finding("dogs", "scene", ~OWN, group=1)
    assert parents(cats, dogs) == {"cats": None, "dogs": None}


def test_beside_a_perfect_subject_its_parts_fold_and_a_mark_and_blur_lead():
    found = parents(
        finding("cats", "scene", OWN),
        finding("grass", "region", some(0.4, 0), MIDDLE, noise=1),
        finding("mark", "spot", some(0.2, 1), CORNER),
        finding("blur", "measure", some(0.3, 2), noise=1),
    )
    assert found == {"cats": None, "grass": "cats", "mark": None, "blur": None}


def test_where_two_findings_both_separate_the_groups_only_an_edit_tells_them_apart():
    facts = [finding(name, "measure", OWN) for name in ("small", "sharp", "grey")]
    assert set(parents(*facts).values()) == {None}
    found = parents(*facts, pixels=Edits(small=["sharp"], grey=[]))
    assert found == {"small": None, "sharp": "small", "grey": None}


def test_a_leader_folds_under_a_cause_that_comes_later():
    spots, border = finding("spots", "spot", OWN, CORNER), finding("border", "measure", OWN)
    found = parents(spots, border, pixels=Edits(border=["spots"]))
    assert found == {"border": None, "spots": "border"}


def test_causes_that_run_in_a_circle_leave_one_leader():
    facts = [finding(name, "measure", OWN) for name in "abc"]
    found = parents(*facts, pixels=Edits(a=["c"], b=["a"], c=["b"]))
    assert list(found.values()).count(None) == 1


def test_of_two_that_cause_each_other_the_mark_leads():
    dot, colour = finding("dot", "spot", OWN, CORNER), finding("colour", "measure", OWN)
    found = parents(colour, dot, pixels=Edits(dot=["colour"], colour=["dot"]))
    assert found == {"dot": None, "colour": "dot"}


class Wipes(Edits):
    """Imitating the leaders that are named takes every other pattern away."""

    def experiment(self, leader, finding):
        like = ~leader.detection.present
        wiped = Experiment(like, finding.detection.scores[like][:12], -np.ones(12))
        return wiped if leader.detection.view.name in self.effects else None


def test_an_edit_that_only_wipes_a_mark_or_blur_out_does_not_account_for_it():
    logo, blur = finding("logo", "spot", OWN, CORNER), finding("blur", "measure", ~OWN, group=1)
    assert parents(logo, blur, pixels=Wipes(logo=[], blur=[])) == {"logo": None, "blur": None}


def test_a_measure_that_a_mark_can_tip_is_its_mirror():
    logo = finding("logo", "spot", OWN, CORNER)
    soft = finding("soft", "measure", ~OWN, group=1, fragile=True)
    assert parents(logo, soft, pixels=Wipes(logo=[])) == {"logo": None, "soft": "logo"}


def test_a_finding_is_told_whether_its_measure_is_fragile():
    blur = finding("cue.sharpness", "measure", OWN)
    tails = (replace(blur.detection, detector=Tail("cue.sharpness", 0, c, -1)) for c in (0, 2))
    told = with_appearance([replace(blur, detection=one) for one in tails])
    assert [one.fragile for one in told] == [True, False]


def test_what_occurs_only_in_some_of_the_grey_images_folds_under_grey():
    present = some(0.6, 0)
    grey = finding("grey", "measure", present, appearance=True)
    patch, sketch = (finding("x", "region", present & some(p, 1), MIDDLE) for p in (0.4, 0.9))
    assert (parents(grey, patch)["x"], parents(grey, sketch)["x"]) == ("grey", None)


def test_the_other_groups_subject_does_not_account_for_grey_images():
    grey = finding("grey", "measure", some(0.1, 0), appearance=True, slack=0.05)
    cats = finding("cats", "scene", some(0.5, 1, ~OWN), group=1)
    assert parents(cats, grey) == {"cats": None, "grey": None}


def test_the_images_without_a_leader_overrule_an_edit_that_wipes_a_finding_out():
    small = finding("small", "measure", some(0.7, 0))
    blocky = finding("blocky", "measure", ~OWN, group=1)
    mirror = finding("mirror", "measure", ~small.detection.present, group=1)
    assert parents(small, blocky, pixels=Wipes(small=[]))["blocky"] is None
    assert parents(small, mirror, pixels=Wipes(small=[]))["mirror"] == "small"


def test_a_small_part_of_a_subject_folds_under_it_though_it_came_first():
    present = some(0.4, 0)
    wheel, bus = finding("wheel", "spot", present, CORNER), finding("bus", "scene", present)
    assert parents(wheel, bus) == {"bus": None, "wheel": "bus"}


def test_an_edit_that_ends_in_a_tie_just_past_the_cut_accounts_for_a_finding():
    cool = finding("cool", "measure", OWN | some(0.3, 0, ~OWN))
    scores = np.where(OWN & some(0.7, 1), 0.01, np.where(OWN, 3, 1) * cool.detection.scores)
    cool = replace(cool, detection=replace(cool.detection, scores=scores))
    assert caused_share(cool, Experiment(~OWN, scores[~OWN][:12], np.full(12, 0.01))) > 0.9


def test_a_vague_texture_folds_under_processing_on_either_side():
    blur = finding("blur", "measure", OWN)
    rough = finding("rough", "region", some(0.5, 0, ~OWN), MIDDLE, 1, group=1, appearance=True)
    assert parents(blur, rough)["rough"] == "blur"
    assert parents(blur, replace(rough, appearance=False))["rough"] is None


def test_what_passed_only_with_a_leaders_help_is_folded():
    present = some(0.1, 0)
    subject = finding("subject", "scene", present)
    padded = present | some(0.6, 1) | some(0.1, 2, ~OWN)
    echo = replace(finding("echo", "scene", padded, noise=1), merit=5)
    assert parents(subject, replace(echo, slack=0.01))["echo"] == "subject"
    assert parents(subject, replace(echo, slack=0.4))["echo"] is None


def test_what_only_fills_the_room_that_a_subject_leaves_in_the_other_group_is_folded():
    subject = finding("subject", "scene", some(0.4, 0))
    rest = finding("rest", "scene", some(0.12, 1, ~OWN), group=1)
    assert parents(subject, replace(rest, slack=0.05))["rest"] == "subject"
    assert parents(subject, replace(rest, slack=0.4))["rest"] is None


def test_a_sliver_inside_a_mark_is_a_view_of_it():
    present = some(0.4, 0)
    ruler = finding("ruler", "spot", present, (0, 0, 0.2, 0.2))
    tick = finding("tick", "spot", present & some(0.8, 1), (0.1, 0.1, 0.12, 0.12))
    assert parents(ruler, tick) == {"ruler": None, "tick": "ruler"}


def test_a_better_list_in_the_same_place_takes_over_whatever_its_kind():
    present = some(0.9, 0)
    weak = finding("weak", "spot", present | some(0.2, 1, ~OWN), CORNER)
    strong = finding("strong", "region", present, CORNER, noise=1)
    assert (weak.kind, strong.kind) == ("overlay", "content")
    assert parents(weak, strong) == {"strong": None, "weak": "strong"}


def test_a_list_that_holds_two_marks_does_not_replace_the_template_of_one(monkeypatch):
    logos, lines = some(0.4, 0), some(0.3, 1)
    logo, line = finding("logo", "spot", logos, CORNER), finding("line", "spot", lines, CORNER)
    template = replace(logo.detection, detector=Template("logo", 0.0, None, None))
    logo, both = replace(logo, detection=template), finding("both", "spot", logos | lines, CORNER)
    monkeypatch.setattr(selection, "completions", lambda one, *_: [both] * (one is line) + [one])
    assert parents(logo, line, pixels=Edits(line=["logo"])) == {"logo": None, "line": None}


def test_a_leader_folds_when_a_later_cause_and_an_earlier_one_add_up(monkeypatch):
    shares = {("ruler", "sharp"): 0.35, ("small", "sharp"): 0.25}
    monkeypatch.setattr(selection, "caused_share", lambda _, pair: shares.get(pair, 0))
    edits = Edits()
    edits.experiment = lambda *pair: tuple(one.detection.view.name for one in pair)
    ruler, sharp = finding("ruler", "spot", OWN, CORNER), finding("sharp", "measure", OWN)
    found = parents(ruler, sharp, finding("small", "measure", some(0.8, 0)), pixels=edits)
    assert found == {"ruler": None, "small": None, "sharp": "ruler"}


def test_views_that_are_hardly_better_than_their_leader_are_not_completed(monkeypatch):
    completed = []
    monkeypatch.setattr(selection, "completions", lambda one, *_: completed.append(one) or [one])
    present = some(0.4, 0)
    mark = finding("mark", "spot", present, CORNER)
    views = [finding(f"v{i}", "region", present, CORNER, noise=1) for i in range(3)]
    parents(mark, *(replace(view, merit=1.1 * mark.merit) for view in views))
    assert completed == [mark]


def test_findings_that_share_only_a_level_of_the_control_stay_apart():
    level = np.arange(N) % 4 == 0
    level |= some(0.3, 5)
    lists = [some(0.5, seed) & level | some(0.25, seed + 2, ~OWN) & level for seed in (0, 1)]

    def folded(design):
        pair = (finding(f"f{i}", "scene", one, design=design) for i, one in enumerate(lists))
        return any(parents(*pair).values())

    assert folded(plan()) and not folded(plan(level))


def test_a_small_shift_does_not_account_for_a_rare_mark():
    mark = finding("mark", "spot", some(0.05, 0), CORNER)
    before = mark.detection.scores[~OWN][:12]
    assert caused_share(mark, Experiment(~OWN, before, before + 0.1)) == pytest.approx(
        0.06, abs=0.03
    )
    assert caused_share(mark, Experiment(~OWN, before, before + 1.7)) > 0.9


def prototype(vectors, point, design=None):
    vectors = vectors.astype(np.float32)
    view = View("cue", "region", vectors, np.zeros((N, 5, 4)) + MIDDLE, np.full((N, 5), 0.1))
    space = Space(np.zeros(len(point)), np.eye(len(point), dtype="f4"), unit=True)
    (detection,) = detect([Prototype("cue", 0.0, space, np.float32(point))], view)
    return Finding(detection, design or plan(), 0, 1, 10.0, 10.0, 0.2).recut(detection)


def test_a_point_that_knows_one_look_comes_to_hold_the_thing_in_both_groups():
    rng, present = np.random.default_rng(0), some(0.6, 0) | some(0.2, 1, ~OWN)
    vectors = rng.normal(size=(N, 5, 64))
    vectors[present, 0, 0] += 6
    first = prototype(vectors, np.r_[0.4, 0.8, np.zeros(62)])
    (whole,) = select([first], FOLDS, None, rng)
    assert np.mean(first.detection.present == present) < 0.85
    assert np.mean(whole.detection.present == present) > 0.97


def test_a_muddled_point_turns_to_the_pattern_and_not_to_the_control():
    rng = np.random.default_rng(0)
    controls = (rng.random(N) < np.where(OWN, 0.8, 0.2)).astype(int)
    vectors = rng.normal(size=(N, 5, 16))
    vectors[OWN, 0, 0] += 5
    vectors[:, :, 2] += 3 * controls[:, None]
    muddled = prototype(vectors, np.r_[0.6, 0.8, np.zeros(14)], plan(controls))
    turned = Refit(muddled, rng).discriminant(FOLDS)
    before, after = (roc_auc_score(OWN, one.detection.scores) for one in (muddled, turned))
    assert after > before + 0.08
    assert abs(turned.detection.detector.point[2]) < 0.2


def test_selection_turns_a_point_away_from_a_look_alike_that_both_groups_have():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(N, 5, 16))
    vectors[:, 0, 0] += 8
    vectors[OWN, 0, 1] += 3
    first = prototype(vectors, np.r_[0.9, 0.2, np.zeros(14)])
    (whole,) = select([first], FOLDS, None, rng)
    assert whole.held_out is not None and whole.merit > 1.3 * first.merit


def test_a_fuller_list_of_a_leaders_own_thing_takes_its_place():
    present = some(0.6, 0)
    vectors = np.random.default_rng(0).normal(size=(N, 5, 16))
    vectors[present, 0, 0] += 9
    seed = prototype(vectors, np.eye(16)[0])
    core = replace(seed, detection=seed.detection.cut_at(0.945), merit=5.0, slack=1.0)
    part = finding("part", "region", present & ~core.detection.present, MIDDLE)
    assert parents(part, core) == {"cue": None, "part": "cue"}


def test_only_the_first_point_of_a_view_is_turned(monkeypatch):
    turned, turn = [], Refit.discriminant
    monkeypatch.setattr(Refit, "discriminant", lambda *given: turned.append(1) or turn(*given))
    vectors = np.random.default_rng(0).normal(size=(N, 5, 16))
    for axis in range(2):
        vectors[some(0.4, axis), axis, axis] += 12
    points = [prototype(vectors, axis) for axis in np.eye(16)[:2]]
    chosen = select(points, FOLDS, None, np.random.default_rng(0))
    assert [one.parent for one in chosen] == [None, None] and len(turned) == 1


def test_a_distinct_list_is_the_last_resort_should_its_longer_versions_drift():
    rng, present = np.random.default_rng(0), some(0.12, 0)
    vectors = rng.normal(size=(N, 5, 32))
    vectors[present, 0, 0] += 12
    vectors[OWN, :, 0] += 1.2
    seed = prototype(vectors, np.eye(32)[0])
    core = replace(seed, detection=seed.detection.cut_at(0.8), merit=15.0)
    longer, *_, last = completions(core, FOLDS, None, rng)
    assert longer.detection.present.sum() > 2 * present.sum()
    assert np.array_equal(last.detection.present, present)


def test_a_point_fitted_to_noise_gains_nothing_on_held_out_units():
    rng = np.random.default_rng(0)
    first = replace(prototype(rng.normal(size=(N, 5, 200)), np.eye(200)[0]), merit=8.0)
    assert Refit(first, rng).discriminant(FOLDS) is first


def serial(function, inputs, shared):
    return (function(shared, one) for one in inputs)


def passed(*detections):
    design, rows = plan(), np.arange(N)
    families = [single_ranking(detection, rows, 0.0) for detection in detections]
    outcome = scan(families, design, np.random.default_rng(0), serial, 99)
    by_name = {detection.view.name: detection for detection in detections}

    def locate(detectors):
        return [by_name[one.view].cut_at(one.threshold) for one in detectors]

    return passing(families, outcome, outcome.bar, 5, design, locate)


def test_a_list_goes_before_its_mirror_and_chance_does_not_pass():
    present = some(0.3, 0)
    lists = {"no ruler": ~present, "ruler": present, "chance": some(0.3, 1, OWN | ~OWN)}
    found = passed(*(finding(name, "scene", one).detection for name, one in lists.items()))
    assert [one.detection.view.name for one in found] == ["ruler", "no ruler"]
    assert found[0].merit > 1.2 * found[1].merit


def test_a_measure_also_gives_its_far_end_which_may_be_another_fact():
    far, near = some(0.3, 0), OWN | some(0.3, 1, ~OWN)
    view = View.of_images("sharpness", "measure", (1.0 * far + near)[:, None])
    found = passed(*detect([Tail("sharpness", 0.0, 0, 1)], view))
    assert sorted(one.detection.present.sum() for one in found) == [far.sum(), near.sum()]


def test_seeds_that_end_at_one_point_pass_once():
    vectors = np.random.default_rng(0).normal(size=(N, 5, 16))
    vectors[some(0.3, 0), 0, 0] += 9
    vectors[some(0.3, 0), 1, 1] += 9
    points = np.eye(16)[[0, 0, 1]] + 0.02 * np.eye(16)[[2, 3, 4]]
    assert len(passed(*(prototype(vectors, point).detection for point in points))) == 2
