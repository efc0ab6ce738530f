import numpy as np
from sklearn.metrics import roc_auc_score

from sidelight.learn.scan.detector import Detector, Source, Space, detect
from sidelight.learn.scan.sharpening import sharpen


def test_a_muddled_point_turns_to_the_pattern_and_not_to_the_control():
    rng = np.random.default_rng(0)
    own = np.arange(800) % 2 == 0
    controls = (rng.random(800) < np.where(own, 0.8, 0.2)).astype(int)
    vectors = rng.normal(size=(800, 5, 16))
    vectors[own, 0, 0] += 5
    vectors[:, :, 2] += 3 * controls[:, None]
    source = Source("cue", "region", vectors, np.zeros((800, 5, 4)), np.full((800, 5), 0.1))
    point = np.r_[0.6, 0.8, np.zeros(14)].astype(np.float32)
    muddled = Detector("cue", Space(np.zeros(16), np.eye(16, dtype="f4"), unit=True), point, 0.4)

    sharp = sharpen(muddled, source, np.arange(400), own[:400], controls[:400])
    before, after = (
        roc_auc_score(own[400:], s[400:]) for s in detect([muddled, sharp], source).scores
    )
    assert after > before + 0.08
    assert abs(sharp.point[2]) < 0.2
