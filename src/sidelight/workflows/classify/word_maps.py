"""Showing a model's words: the patches behind them, and where in an image they occur."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sidelight.collection import read_picture
from sidelight.collection.files import printable
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.report import words as page
from sidelight.store import outputs
from sidelight.workflows.classify.classifier import Classifier, Images, Occurrences
from sidelight.workflows.classify.prediction import in_batches

_MAP_SIDE = 64
_DECODE_SIZE = 480
_WORDS, _PATCHES = 4, 6
_MAPS_A_PAGE, _LEAST_MAPS = 60, 3


def evidence_map(found: Occurrences, affinities: np.ndarray) -> np.ndarray:
    """(64, 64): at each place, the mean affinity to a class of the words that cover it."""
    places = (np.arange(_MAP_SIDE) + 0.5) / _MAP_SIDE
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    spreads = (found.boxes[:, 2:] - found.boxes[:, :2]) / 4 + 0.5 / _MAP_SIDE
    across, down = np.exp(-0.5 * ((places - centres.T[..., None]) / spreads.T[..., None]) ** 2)
    values = found.strengths * affinities[found.words]
    return ((down.T * values) @ across / (down.T @ across + 0.1)).astype(np.float32)


def check_page_destination(path: str | os.PathLike[str], force: bool) -> None:
    if Path(path).is_dir() or Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write a page to {path}; name an .html file")
    outputs.check_file(path, force=force)


def write_page(
    classifier: Classifier,
    classes: list[str],
    images: Images,
    path: str | os.PathLike[str],
    runtime: Runtime,
    force: bool,
) -> dict[str, Any]:
    """Write the page from each predicted class's most confident images, and summarise it."""
    scores = in_batches(classifier.class_scores, images, "Classifying", runtime)
    predicted = scores.argmax(axis=1)
    labels = np.unique(predicted)
    maps = max(_LEAST_MAPS, _MAPS_A_PAGE // len(labels))

    def show(label: int) -> page.ClassWords:
        members = np.flatnonzero(predicted == label)
        shown = members[np.argsort(-scores[members, label])[: max(maps, _PATCHES)]].tolist()
        decoded = {}
        for index in shown:
            with suppress(UnreadableError):  # it has changed since it was classified
                decoded[index] = read_picture(images.features.items[index], _DECODE_SIZE).pixels
        if not decoded:
            return page.ClassWords(classes[label], len(members), [], [])
        shown, pictures = list(decoded), list(decoded.values())
        items = [images.features.items[index] for index in shown]
        found = [classifier.occurrences(images, index) for index in shown]
        affinities = classifier.affinities[label]
        evidence = [evidence_map(occurrences, affinities) for occurrences in found]
        return page.ClassWords(
            classes[label],
            len(members),
            _telling_words(found, evidence, pictures, affinities),
            [
                page.EvidenceMap(printable(item.path), item.time, page.spotlight(pixels, values))
                for item, pixels, values in zip(items[:maps], pictures, evidence, strict=False)
            ],
        )

    sections = []
    for section in parallel_map(show, labels.tolist(), replace(runtime, cluster=None)):
        sections.append(section)
        runtime.progress("Drawing words", len(sections), len(labels))
    html = page.render_words(sections, len(scores), len(classes))
    outputs.write_file(path, html.encode(), force=force)
    return {
        "images": len(scores),
        "words": {part.name: [word.number for word in part.words] for part in sections},
    }


def _telling_words(
    found: list[Occurrences],
    evidence: list[np.ndarray],
    pictures: list[np.ndarray],
    affinities: np.ndarray,
) -> list[page.Word]:
    """The words that give the most evidence across the images, each with a few of its patches."""
    amounts = np.array([np.bincount(f.words, f.strengths, len(affinities)) for f in found])
    # The root favours words that recur across images over a burst in one.
    totals = np.sqrt(amounts).sum(axis=0) * affinities
    words = []
    for word in np.argsort(-totals)[: min(_WORDS, np.count_nonzero(totals > 0))]:
        owners = np.argsort(-amounts[:, word])[: min(_PATCHES, np.count_nonzero(amounts[:, word]))]
        patches = []
        for owner in owners:
            boxes = found[owner].boxes[found[owner].words == word]
            areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
            boxes = boxes[areas > 0.9 * areas.max()]  # Small patches are hard to recognise.
            x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 * (_MAP_SIDE - 1)).round().astype(int).T
            patches.append(page.patch(pictures[owner], boxes[evidence[owner][y, x].argmax()]))
        words.append(page.Word(int(word), patches))
    return words
