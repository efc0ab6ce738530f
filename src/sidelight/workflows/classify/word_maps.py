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
_ABOUT_AS_MUCH = 0.9
_MAPS_A_PAGE, _LEAST_MAPS = 60, 3


def evidence_map(found: Occurrences) -> np.ndarray:
    """(64, 64): each contribution, spread over its box by a Gaussian. The sum is kept."""
    places = (np.arange(_MAP_SIDE) + 0.5) / _MAP_SIDE
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    spreads = (found.boxes[:, 2:] - found.boxes[:, :2]) / 4 + 0.5 / _MAP_SIDE
    bells = np.zeros((2, len(centres), _MAP_SIDE))
    # Reflected at the edges, so that flat stays flat.
    for mirrored in (places, -places, 2 - places):
        bells += np.exp(-0.5 * ((mirrored - centres.T[..., None]) / spreads.T[..., None]) ** 2)
    across, down = bells / bells.sum(axis=2, keepdims=True)
    placed = (down.T * found.contributions) @ across
    return (placed + found.unplaced / placed.size).astype(np.float32)


def best_box(found: Occurrences, word: int) -> np.ndarray:
    """(4,): where a word adds most. Of places that add about as much, the largest is clearest."""
    own = found.words == word
    boxes, values = found.boxes[own], found.contributions[own]
    boxes = boxes[values >= _ABOUT_AS_MUCH * values.max()]
    inside = boxes.clip(0, 1)
    return boxes[np.prod(inside[:, 2:] - inside[:, :2], axis=1).argmax()]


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
        found = [classifier.occurrences(images, index, label) for index in shown]
        return page.ClassWords(
            classes[label],
            len(members),
            _telling_words(found, pictures, classifier.shape[1]),
            [
                page.EvidenceMap.of(printable(item.path), item.time, pixels, evidence_map(words))
                for item, pixels, words in zip(items[:maps], pictures, found, strict=False)
            ],
        )

    sections = []
    for section in parallel_map(show, labels.tolist(), replace(runtime, cluster=None)):
        sections.append(section)
        runtime.progress("Drawing words", len(sections), len(labels))
    notes = []
    if (share := classifier.describe().get("share_of_words", 1)) < 1:
        notes.append(
            f"{1 - share:.0%} of this model's score comes from a linear probe, which the words and"
            " maps do not show. Train it again to get a model that they explain."
        )
    html = page.render_words(sections, len(scores), len(classes), notes)
    outputs.write_file(path, html.encode(), force=force)
    return {
        "images": len(scores),
        "words": {part.name: [word.number for word in part.words] for part in sections},
        "notes": notes,
    }


def _telling_words(
    found: list[Occurrences], pictures: list[np.ndarray], size: int
) -> list[page.Word]:
    """The words that add most to the score across the images, each with a few of its patches."""
    amounts = np.array([np.bincount(f.words, f.contributions, size) for f in found])
    # The root favours words that recur across images over a burst in one.
    totals = (np.sign(amounts) * np.sqrt(np.abs(amounts))).sum(axis=0)
    words = []
    for word in np.argsort(-totals)[: min(_WORDS, np.count_nonzero(totals > 0))]:
        patches = []
        for owner in np.argsort(-amounts[:, word])[: min(_PATCHES, np.sum(amounts[:, word] > 0))]:
            patches.append(page.patch(pictures[owner], best_box(found[owner], word)))
        words.append(page.Word(int(word), patches))
    return words
