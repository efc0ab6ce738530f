from dataclasses import replace

import numpy as np
import pytest

from sidelight import D2C2, InputError
from sidelight.learn.d2c2.codebook import Codebook
from sidelight.learn.d2c2.presets import METHODS, fit_codebook


@pytest.fixture(scope="module")
def cues():
    rng = np.random.default_rng(0)
    return {
        "colour": rng.normal(size=(40, 6, 5)).astype(np.float16),
        "deep": rng.integers(-127, 128, size=(40, 6, 8), dtype=np.int8),
    }


GROUPS = np.arange(40) % 2


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_codebook_encodes_alike(method, cues, tmp_path):
    book = fit_codebook(method, cues, GROUPS, words=12)
    np.savez(tmp_path / "book.npz", **book.to_arrays())
    with np.load(tmp_path / "book.npz", allow_pickle=False) as arrays:
        loaded = Codebook.from_arrays(arrays)
    encoded = book.encode(cues)
    assert encoded.shape == (40, 12)
    assert encoded.dtype == np.float32
    np.testing.assert_array_equal(loaded.encode(cues), encoded)


@pytest.mark.parametrize("kind", ["mean", "members"])
def test_similarity_follows_the_definition(cues, kind):
    book = D2C2(2, 4, exemplars=kind, n_starts=4).fit(cues, GROUPS).codebook_
    assert (book.exemplars.sizes.max() > 1) == (kind == "members")
    regions = np.concatenate([*cues.values()], axis=-1, dtype=float) * book.space.scales
    words = np.split(book.exemplars.regions, book.exemplars.offsets[1:-1])
    for index, (exemplars, shares) in enumerate(zip(words, book.shares, strict=True)):
        gaps = regions[:, :, None] - exemplars
        colour, deep = (np.linalg.norm(part, axis=-1) for part in np.split(gaps, [5], axis=-1))
        expected = (shares[0] * np.exp(-colour) + shares[1] * np.exp(-deep)).max(axis=2)
        ranked = np.average(-np.sort(-expected), axis=1, weights=0.5 ** np.arange(6))
        np.testing.assert_allclose(
            replace(book, decay=0.5).encode(cues)[:, index], ranked, atol=2e-3
        )
        np.testing.assert_allclose(book.encode(cues)[:, index], expected.max(axis=1), atol=2e-3)


def test_the_histogram_counts_regions():
    bags = {"grey": np.array([[[0], [0], [0], [9]], [[9], [9], [0], [9]]])}
    counts = fit_codebook("bow", bags, words=2).encode(bags)
    np.testing.assert_array_equal(counts[:, counts[0].argsort()], [[0.25, 0.75], [0.75, 0.25]])


def test_an_image_is_encoded_whatever_comes_with_it(cues):
    book = fit_codebook("bow-max", cues, words=5)
    many = {name: np.tile(bags, (5, 1, 1)) for name, bags in cues.items()}
    np.testing.assert_allclose(book.encode(many)[-40:], book.encode(cues), atol=1e-5)


def test_refusals_name_the_cause(cues):
    with pytest.raises(InputError, match="method must be one of"):
        fit_codebook("vlad", cues)
    with pytest.raises(InputError, match="groups is required"):
        fit_codebook("d2c2", cues)
    with pytest.raises(InputError, match=r"lacks the cues \['deep'\]"):
        fit_codebook("bow", cues, words=3).encode({"colour": cues["colour"]})
