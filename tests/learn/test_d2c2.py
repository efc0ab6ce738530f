import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sidelight import D2C2, InputError
from sidelight.learn.d2c2.unique import spectral_clusters

EVENTS = np.repeat(["clay", "grass", "hard"], [50, 30, 16])
CARRIERS = ["colour", "colour", "texture"]


def planted(seed=0):
    """Region 0 marks the event in one cue, region 1 is sky, and region 2 shows an odd label."""
    rng = np.random.default_rng(seed)
    colour, texture = (rng.normal(size=(len(EVENTS), 8, size)) for size in (5, 4))
    for vectors, event, axis in ((colour, "clay", 0), (colour, "grass", 1), (texture, "hard", 0)):
        rows = event == EVENTS
        vectors[rows, 0] = 0.2 * vectors[rows, 0] + 5 * np.eye(vectors.shape[2])[axis]
    for vectors in colour, texture:
        vectors[:, 1] = 0.1 * vectors[:, 1] - 2
        vectors[1::2, 2] = 0.1 * vectors[1::2, 2] + 3 * np.eye(vectors.shape[2])[3]
    return {"colour": colour, "texture": 100 * texture}


def rows_of(cues):
    return [dict(zip(cues, bags, strict=True)) for bags in zip(*cues.values(), strict=True)]


@pytest.fixture(scope="module")
def model():
    return D2C2(3, 5, n_starts=8).fit(planted(), groups=EVENTS)


def best_pattern(model, group):
    return next(pattern for pattern in model.unique_patterns_ if pattern.group == group)


@pytest.mark.parametrize("group", range(3))
def test_each_group_has_its_mark_in_the_right_cue(model, group):
    pattern = best_pattern(model, group)
    own = model.groups_[group] == EVENTS
    assert pattern.cue == CARRIERS[group]
    assert pattern.auc > 0.99
    assert own[pattern.members[:, 0]].all()
    assert np.mean(pattern.members[:, 1] == 0) > 0.8

    distances = pattern.distances(planted(seed=1)[pattern.cue])
    assert (distances[own].argmin(axis=1) == 0).all()
    has = distances.min(axis=1) < pattern.radius
    assert has[own].all()
    assert has[~own].mean() < 0.2


def test_the_sky_is_the_first_common_pattern(model):
    centre = model.common_patterns_.centres[0] / model.space_.scales
    np.testing.assert_allclose(centre, [-2] * 5 + [-200] * 4, rtol=0.1)


def test_the_paper_settings_leave_unique_regions_out_of_the_common_ones():
    model = D2C2(2, 8, epsilon=0, shrinkage=0, common_order="kmeans").fit(planted(), EVENTS)
    assert [best_pattern(model, group).cue for group in range(3)] == CARRIERS
    centres = model.common_patterns_.centres / model.space_.scales
    assert len(centres) == 8
    assert centres[:, :2].max() < 3


def test_both_is_unique_then_common(model):
    cues = planted()
    parts = [
        D2C2(3, 5, n_starts=8, codebook=part, n_jobs=2).fit_transform(rows_of(cues), EVENTS)
        for part in ("unique", "common")
    ]
    np.testing.assert_allclose(model.transform(cues), np.hstack(parts), atol=1e-3)
    without_common = D2C2(3, 0, n_starts=8).fit_transform(cues, EVENTS)
    np.testing.assert_array_equal(without_common, parts[0])


def test_side_information_passes_through_a_grid_search():
    labels = np.arange(len(EVENTS)) % 2
    pipeline = make_pipeline(D2C2(2, n_starts=4), StandardScaler(), LogisticRegression())
    folds = KFold(2, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, {"d2c2__codebook": ["unique", "both"]}, cv=folds)
    search.fit(rows_of(planted()), labels, d2c2__groups=EVENTS)
    assert search.best_estimator_[0].groups_.tolist() == ["clay", "grass", "hard"]
    assert search.best_params_ == {"d2c2__codebook": "both"}
    assert search.score(planted(seed=1), labels) > 0.9


def test_members_refer_to_the_input_when_bags_are_sampled():
    cues = planted()
    model = D2C2(2, n_starts=4, max_regions=100).fit(cues, EVENTS)
    regions = np.concatenate([*cues.values()], axis=-1) * model.space_.scales
    for pattern in model.unique_patterns_:
        np.testing.assert_allclose(regions[*pattern.members.T], pattern.regions, atol=1e-5)


def test_a_cue_of_no_weight_does_not_move_the_encoding():
    cues = planted()
    model = D2C2(2, n_starts=4, cue_weights={"texture": 0, "colour": 3}).fit(cues, EVENTS)
    changed = cues | {"texture": cues["texture"][::-1]}
    np.testing.assert_array_equal(model.transform(changed), model.transform(cues))


def test_spectral_clusters_follow_chains():
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    rings = np.concatenate([np.exp(1j * angles), 3 * np.exp(1j * angles)])
    similarity = np.exp(-10 * np.abs(rings[:, None] - rings))
    labels = spectral_clusters(similarity, 2, np.random.default_rng(0))
    np.testing.assert_array_equal(labels == labels[0], np.arange(120) < 60)


def test_refusals_name_the_cause():
    cues = planted()
    with pytest.raises(InputError, match="must describe the same regions"):
        D2C2().fit(cues | {"texture": cues["texture"][:, :3]}, EVENTS)
    with pytest.raises(InputError, match="Bag 1 of X must have the same cues"):
        D2C2().fit([{"a": [[1]]}, {"b": [[1]]}], [0, 1])
    with pytest.raises(InputError, match="cue_weights must map each of"):
        D2C2(cue_weights={"color": 1}).fit(cues, EVENTS)
    with pytest.raises(InputError, match="codebook must be one of"):
        D2C2(codebook="all").fit(cues, EVENTS)


def test_the_examples_in_the_manual_run(capsys):
    page = (Path(__file__).parents[2] / "docs" / "d2c2.md").read_text(encoding="utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert capsys.readouterr().out == "coast texture\n"
    assert names["search"].best_score_ > 0.9
