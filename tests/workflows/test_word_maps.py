import io

import numpy as np
from PIL import Image

from sidelight.report.words import EvidenceMap
from sidelight.vision.local.grid import site_boxes
from sidelight.workflows.classify.classifier import Occurrences
from sidelight.workflows.classify.word_maps import best_box, evidence_map


def test_even_evidence_gives_an_even_map_up_to_the_edges():
    boxes = site_boxes((1, 16, 16))
    found = evidence_map(Occurrences(np.zeros(256, int), boxes, np.ones(256)))
    np.testing.assert_allclose(found, 256 / found.size, rtol=0.01)


def test_a_word_is_shown_where_it_adds_most_and_not_by_its_largest_region():
    boxes = np.array([[0, 0, 1, 1], [0, 0, 0.1, 0.1], [0.5, 0.5, 0.8, 0.8], [0, 0, 0.9, 0.9]])
    found = Occurrences(np.array([7, 7, 7, 2]), boxes, np.array([0.1, 1, 0.99, 5]))
    assert best_box(found, 7).tolist() == [0.5, 0.5, 0.8, 0.8]


def test_evidence_shows_on_a_black_subject_and_not_on_a_white_sky():
    pixels, evidence = np.zeros((64, 64, 3), np.uint8), np.zeros((8, 8))
    pixels[:32], evidence[4:] = 255, 1
    shown = Image.open(io.BytesIO(EvidenceMap.of("a.jpg", None, pixels, evidence).tinted))
    red, _, blue = np.asarray(shown, int)[[8, 56], 32].T
    assert abs(red[0] - blue[0]) < 10 and red[1] - blue[1] > 150
