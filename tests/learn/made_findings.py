"""Findings and designs over two groups of 200, made to order."""

import numpy as np

from sidelight.learn.findings.cuts import best_cut
from sidelight.learn.findings.finding import Finding
from sidelight.learn.scan.design import Design
from sidelight.learn.scan.detectors import Detection, Detector
from sidelight.learn.scan.view import View

N = 400
OWN = np.arange(N) < N // 2
FOLDS = np.arange(N) % 5
WHOLE, CORNER, MIDDLE = (0, 0, 1, 1), (0, 0, 0.1, 0.1), (0.3, 0.3, 0.7, 0.7)


def plan(controls=0, units=None):
    units = np.arange(N) if units is None else units
    return Design.plan((~OWN).astype(int), units, np.zeros(N, int) + controls, 2)


def some(share, seed, among=OWN):
    return among & (np.random.default_rng(seed).random(N) < share)


def finding(name, scale, present, box=WHOLE, noise=0.05, design=None, group=0, **fields):
    """A finding whose list is `present`. With much `noise`, its scores run up to the cut."""
    rng = np.random.default_rng(list(name.encode()))
    scores = (2 * present - 1) * (max(1 - 4 * noise, 0) + noise * abs(rng.normal(size=N)))
    boxes = np.broadcast_to(np.array(box, float), (N, 16, 4))
    view = View(name, scale, None, boxes, np.full((N, 16), 0.1))
    detection = Detection(Detector(name, 0.0), view, scores, np.zeros(N, np.uint8))
    design = design or plan()
    merit = best_cut(present * 1.0, design, group, 1)[1]
    return Finding(detection, design, group, 1, merit, merit, **fields)
