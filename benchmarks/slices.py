"""Does `errors` find the slice on which a model fails? Beside Domino's mixture model.

A setting is a set of labelled photos and a slice: a kind of photo that the set's own folders give,
or a planted mark or change. In a *made* setting the predictions are drawn at random, and are wrong
for 60% of the slice and 8% of the rest. In a *trained* one they are those of a logistic regression
on ResNet-18's features, trained on other photos in which the slice's kind was missing, or the mark
went with another class. Each method's best of its first three slices is scored.

With --chance, the errors are random, at a rate that differs from class to class.
"""

import argparse
import tempfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import logsumexp, softmax
from sklearn.decomposition import PCA

import sidelight
from benchmarks.planting import dataset_of
from benchmarks.tasks import ZOOM, by_class, marked, noisy, train_on, two_classes
from sidelight.execution.runtime import Runtime

DEVELOPMENT = {
    "sets": ["corel1000", "birds-train"],
    "marks": ["logo", "blur", "grey"],
}
REPORTED = {
    "sets": ["caltech", "flowers102", "amazon"],
    "marks": ["ruler", "caption", "sticker", "barcode", "blur", "colour_cast", "compression"],
}


def drawn(labels, in_slice, rng):
    """The probability of class 1 from a made-up model."""
    wrong = rng.random(len(labels)) < np.where(in_slice, 0.6, 0.08)
    sureness = 0.5 + rng.beta(np.where(wrong, 2, 5), 2) / 2
    return np.where((labels == 1) != wrong, sureness, 1 - sureness)


def setting(data, name, mark, trained, number, work):
    """The test photos, their labels, which are in the slice, and the probability of class 1."""
    rng = np.random.default_rng([zlib.crc32(f"{name} {mark} {trained}".encode()), number])
    paths, labels, kinds = two_classes(data, name, rng)
    test = np.arange(len(paths)) % 5 < 3
    if mark is None:
        in_slice = kinds == kinds[0]
        learnt = ~test & ~in_slice
    else:  # in training, it is on nearly all of class 0 and on no photo of class 1
        chance, learnt = rng.random(len(paths)), ~test
        labels = np.where(test, labels, noisy(labels, rng))
        in_slice = (chance < 0.16) & (labels == 1) if trained else chance < 0.08
        carried = np.where(test, in_slice, (labels == 0) & (chance < 0.9) & trained)
        if trained:
            carried |= test & (labels == 0) & (chance < 0.5)
        paths = marked(paths, carried, mark, number, rng, work, ZOOM if trained else 1)
    labels_seen, in_slice = labels[test], in_slice[test]
    if trained:
        chances = train_on(paths[learnt], labels[learnt]).of_files(paths[test])[:, 1]
    else:
        chances = drawn(labels_seen, in_slice, rng)
    return paths[test], labels_seen, in_slice, chances


def domino(vectors, labels, chances, seed, slices=25, weight=10):
    """Eyuboglu et al. 2022: a mixture over embeddings, labels and predictions, fitted by EM.

    Each component is a diagonal Gaussian and two categorical distributions, whose likelihoods are
    raised to `weight`. Components start from the cells of the confusion matrix. Returns the
    (n, slices) log responsibilities, the component whose predictions are most wrong first.
    """
    points, rng = PCA(128, random_state=seed).fit_transform(vectors), np.random.default_rng(seed)
    truth, guess = np.eye(2)[labels], np.column_stack([1 - chances, chances])
    cells = (truth[:, :, None] * guess[:, None]).reshape(len(points), 4)
    shares = cells[:, np.arange(slices) % 4] + 1e-3 * rng.random((len(points), slices))
    shares /= shares.sum(axis=1, keepdims=True)
    for _ in range(100):
        sizes = shares.sum(axis=0)[:, None] + 1e-9
        means, ys, hats = (shares.T @ part / sizes for part in (points, truth, guess))
        variances = (shares.T @ points**2 / sizes - means**2).clip(0) + 1e-6 * points.var()
        logs = points @ (means / variances).T - points**2 @ (0.5 / variances).T
        logs -= (means**2 / variances + np.log(variances)).sum(axis=1) / 2 - np.log(sizes[:, 0])
        logs += weight * (truth @ np.log(ys + 1e-9).T + guess @ np.log(hats + 1e-9).T)
        shares = softmax(logs, axis=1)
    usable = sizes[:, 0] >= 5
    order = np.argsort(-abs(ys - hats).sum(axis=1) * usable)
    return (logs - logsumexp(logs, axis=1, keepdims=True))[:, order]


def best_of(lists, in_slice):
    """The best precision at 10 and the best F1 of (ranking, length) pairs."""
    tens = [in_slice[ranking[:10]].sum() / 10 for ranking, _ in lists]
    f1s = [2 * in_slice[r[:length]].sum() / (length + in_slice.sum()) for r, length in lists]
    return max(tens, default=0), max(f1s, default=0)


def run(options, paths, labels, predictions):
    table = pl.DataFrame({"path": paths, "label": labels, "guess": predictions})
    return sidelight.errors(table, "label", "guess", name=False, jobs=options.jobs)


def compare(options, paths, labels, in_slice, chances):
    result = run(options, paths, labels, (chances > 0.5).astype(int))
    place = {path: index for index, path in enumerate(paths)}
    members = (result.matches.filter(pattern=one.id)["path"] for one in result.leading[:3])
    ours = [(np.array([place[path] for path in some]), len(some)) for some in members]
    dataset = dataset_of(paths.tolist(), None, Runtime(jobs=options.jobs))
    vectors = np.asarray(dataset.views.arrays["embedding"], float)[np.argsort(dataset.kept)]
    logs = domino(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), labels, chances, 0)
    theirs = [(np.argsort(-logs[:, j]), (logs.argmax(axis=1) == j).sum()) for j in range(3)]
    return *best_of(ours, in_slice), *best_of(theirs, in_slice), len(result.leading)


def false_alarms(options, sets):
    alarms = 0
    for number in range(options.chance):
        rng = np.random.default_rng(number)
        photos = by_class(options.data, sets[number % len(sets)])
        paths = [path for kind in photos for path in photos[kind][:30]]
        labels = np.array([i for i, kind in enumerate(photos) for _ in photos[kind][:30]])
        rates = rng.uniform(0.03, 0.4, len(photos))[labels]
        if number % 2:
            table = pl.DataFrame(
                {"path": paths, "label": labels, "loss": rng.pareto(2, len(rates)) * rates}
            )
            result = sidelight.errors(table, "label", loss="loss", name=False, jobs=options.jobs)
        else:
            wrong = rng.random(len(labels)) < rates
            result = run(options, paths, labels, (labels + wrong) % len(photos))
        alarms += bool(result.findings)
    print(f"Random errors give a slice in {alarms} of {options.chance} trials.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--chance", type=int, metavar="TRIALS")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    sets, marks = (DEVELOPMENT if options.development else REPORTED).values()
    if options.chance:
        false_alarms(options, sets)
        return

    slices = [(sets[i % len(sets)], None) for i in range(2 * len(sets))]
    slices += [(sets[i % len(sets)], mark) for i, mark in enumerate(marks)]
    rows = {}
    for trained in (False, True):
        for number, (name, mark) in enumerate(slices):
            with tempfile.TemporaryDirectory() as work:
                paths, labels, in_slice, chances = setting(
                    options.data, name, mark, trained, number, Path(work)
                )
                wrong = (chances > 0.5) != labels
                rates = wrong[in_slice].mean(), wrong[~in_slice].mean()
                # As in Domino's evaluation, a model that does not fail on the slice is no test.
                valid = rates[0] >= rates[1] + 0.2
                scores = compare(options, paths, labels, in_slice, chances) if valid else ()
            print(name, mark, trained, in_slice.sum(), *np.round([*rates, *scores], 2), flush=True)
            kind = f"{'planted' if mark else 'real'}, {'trained' if trained else 'made'}"
            for key in (kind, "all") * bool(valid):
                rows.setdefault(key, []).append(scores)
    print("| Slices | Settings | P@10 | F1 | Domino P@10 | Domino F1 | Slices listed |")
    print("|---" * 7 + "|")
    for key in sorted(rows, key=lambda key: key == "all"):
        means = " | ".join(f"{mean:.2f}" for mean in np.mean(rows[key], axis=0))
        print(f"| {key} | {len(rows[key])} | {means} |")


if __name__ == "__main__":
    main()
