"""``train``: from labelled images to a `Model`."""

import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from sidelight.collection import Collection, Globs, Grouping, Numbers, Reading
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime, RuntimeOptions, check_seed
from sidelight.execution.threads import single_threaded_libraries
from sidelight.features.extraction import open_collection
from sidelight.learn.codes import join
from sidelight.learn.d2c2 import presets
from sidelight.learn.d2c2.classifier import Examples
from sidelight.report.wording import counted
from sidelight.vision.backbone import DEFAULT_BACKBONE
from sidelight.vision.local.cues import DEEP
from sidelight.workflows.classify.classifier import Classifier
from sidelight.workflows.classify.local_classifier import (
    ENCODERS,
    LocalClassifier,
    make_encoder,
    parse_cues,
)
from sidelight.workflows.classify.local_words import find_words
from sidelight.workflows.classify.model import Model
from sidelight.workflows.classify.prediction import (
    labelled_only,
    require_readable,
    some_names,
)
from sidelight.workflows.classify.region_classifier import (
    RegionClassifier,
    describe_regions,
    parse_vision,
)
from sidelight.workflows.classify.repeats import TrainingImages, bursts, fingerprints
from sidelight.workflows.classify.vocabularies import learn_vocabularies
from sidelight.workflows.classify.weights import WeightTable

METHODS = (*ENCODERS, *presets.METHODS)
MOST_WORDS = 5000
MOST_CLASSES = 2000


def train(
    source: Any,
    label: Any = None,
    *,
    by: Any = None,
    weights: Any = None,
    method: str = "portmanteau",
    words: int | None = None,
    cues: str | Iterable[str] | None = None,
    backbone: str | os.PathLike[str] | None = None,
    exclude: Globs = None,
    path: str | None = None,
    pixel_range: Numbers = None,
    bands: Numbers = None,
    seed: int = 0,
    **runtime: Unpack[RuntimeOptions],
) -> Model:
    """Learn a vocabulary of visual words and a classifier.

    Parameters
    ----------
    source : folders, videos, tables, a data frame or images, as for `diff`.
    label : the key that gives each image's class, or a value for each image. By default, one
        folder's subfolders are the classes, and several sources are one class each.
    by : for the D2C2 methods, the side information that the codebook is learnt from. By default
        it is the label. Images that have it but no label are used for the codebook too.
    weights : how much each image counts in fitting and validation: a table file or a data frame
        with the columns "path" and "weight", such as `balance` gives. A weight of 0 leaves it out.
    method : "portmanteau", "late-fusion", "early-fusion" or "attention", on local cues; "d2c2",
        "d2c2-unique", "d2c2-common", "bow" or "bow-max", on regions.
    words : size of the vocabulary; by default 500 on local cues and 200 on regions.
    cues : "classic" (nothing is downloaded), "deep", or cue names. The default is "deep" or, on
        regions, both kinds.
    backbone : name or folder of the model behind the deep cue.
    exclude, path, pixel_range, bands : as for `diff`. The model keeps the range and the bands.
    seed : the same seed gives the same model.
    **runtime : jobs, device, cache, cluster and progress; see `Runtime`.
    """
    run, seed = Runtime(**runtime), check_seed(seed)
    reading = Reading.parse(exclude, pixel_range, bands, path)
    words = _check_options(method, words, by)
    backbone = DEFAULT_BACKBONE if backbone is None else os.fspath(backbone)
    if backbone != DEFAULT_BACKBONE and Path(backbone).is_dir():
        backbone = str(Path(backbone).resolve())  # The model will be used from other folders.
    local = method in ENCODERS
    local_cues = parse_cues(cues, method) if local else ()
    vision = None if local else parse_vision(cues, backbone)
    if local and backbone != DEFAULT_BACKBONE and DEEP not in local_cues:
        raise InputError(f"the backbone {backbone!r} is used only by the deep cue; add 'deep'")
    table = None if weights is None else WeightTable(weights)

    collection = open_collection(source, run, reading)
    classes = collection.grouping(label)
    _check_classes(classes, classes.codes[classes.codes >= 0], "image")
    groups = _side_information(collection, by) if method.startswith("d2c2") else None
    rows, weights, skipped = _training_rows(collection, classes, groups, table)
    items = [collection.items[row] for row in rows]

    images: Any
    if vision is None:
        vocabularies = learn_vocabularies(items, classes.codes[rows], local_cues, seed, run)
        images = find_words(items, local_cues, vocabularies, backbone, run)
    else:
        images = describe_regions(items, vision, run)
    features = require_readable(images)
    rows, weights = rows[features.kept], weights[features.kept]
    labels = classes.codes[rows]
    labelled = labels >= 0
    _check_classes(classes, labels[labelled], "readable image")
    weights /= weights[labelled].mean()

    prints = fingerprints(features.items, run)
    units = join(bursts(prints, len(rows), seed, run), collection.natural_units(classes)[0][rows])
    notes = [*classes.hints(), *collection.notes]
    classifier: Classifier
    with single_threaded_libraries():
        if vision is None:
            encoder = make_encoder(method, words, seed)
            classifier = LocalClassifier.fit(images, labels, units, weights, encoder, backbone, run)
        else:
            side = None if groups is None else groups.codes[rows]
            examples = Examples(images.cues(vision), labels, side, units, weights)
            classifier = RegionClassifier.fit(examples, method, words, vision, seed, run)
            if groups is not None and classifier.fitted.groups_ignored:
                notes.append(f"The groups of {groups.key!r} look alike, so they were not used.")
    training = {
        "method": method,
        "classes": list(classes.names),
        "images": np.bincount(labels[labelled]).tolist(),
        "unlabelled": int((~labelled).sum()),
        "label": label if isinstance(label, str) else None,
        "by": None if groups is None else groups.key,
        "weighted": table is not None,
        "seed": seed,
        **collection.reading.to_json(),
    }
    del training["exclude"]  # it may name folders, and a model is for sharing
    seen = TrainingImages.of(features.take(labelled), prints.take(labelled[prints.kept]))
    return Model(classifier, training, seen, skipped + features.skipped, notes)


def _check_options(method: str, words: int | None, by: Any) -> int:
    """Check what can be checked before any file is read, and give the number of words."""
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    if by is not None and method in ENCODERS:
        raise InputError(
            f"{method} uses no side information: give the classes with --label, or use --by with"
            " --method d2c2"
        )
    if words is None:
        return 500 if method in ENCODERS else 200
    if method.endswith("fusion"):
        raise InputError(f"{method} keeps each cue's whole vocabulary; leave out --words")
    if not (isinstance(words, Integral) and 2 <= words <= MOST_WORDS):
        raise InputError(f"words must be a whole number from 2 to {MOST_WORDS:,}; got {words!r}")
    return int(words)


def _check_classes(classes: Grouping, labels: np.ndarray, noun: str) -> None:
    names = classes.names
    if len(names) < 2:
        found = f"only {names[0]!r}" if names else "none"
        raise InputError(
            f"training needs two classes or more, and {classes.key!r} gives {found}. Put each"
            " class in a subfolder, or name a column with --label."
        )
    sizes = np.bincount(labels, minlength=len(names))
    if small := [names[index] for index in np.flatnonzero(sizes < 2)]:
        amount = "only one" if sizes.min() else "one or no"
        raise InputError(
            f"{counted(len(small), 'class', 'classes')} of {classes.key!r}"
            f" {'has' if len(small) == 1 else 'have'} {amount} {noun}: {some_names(small)}. A class"
            " needs two or more; add images, leave it out, or choose another --label."
        )
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"{classes.key!r} gives {len(names):,} classes, and the limit is {MOST_CLASSES:,};"
            " merge some, or choose another --label"
        )


def _side_information(collection: Collection, by: Any) -> Grouping | None:
    if by is None:
        return None
    groups = collection.grouping(by)
    if len(np.unique(groups.codes[groups.codes >= 0])) < 2:
        raise InputError(
            f"D2C2 needs two groups or more, and {groups.key!r} does not divide the images; choose"
            " another --by"
        )
    return groups


def _training_rows(
    collection: Collection, classes: Grouping, groups: Grouping | None, table: WeightTable | None
) -> tuple[np.ndarray, np.ndarray, list[dict[str, str]]]:
    """The items that have a label or a group, their weights, and all that is skipped."""
    rows, skipped = labelled_only(collection, classes, groups)
    rows = rows[collection.in_order(rows)]
    weights, labelled = np.ones(len(rows)), classes.codes[rows] >= 0
    if table is not None:
        weights[labelled] = table.weights([collection.items[row] for row in rows[labelled]])
        for row in rows[weights == 0]:
            skipped.append({"path": collection.items[row].path, "reason": "its weight is 0"})
        counting = classes.codes[rows[labelled & (weights > 0)]]
        _check_classes(classes, counting, "image with a weight above 0")
    return rows[weights > 0], weights[weights > 0], skipped
