import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks import jitter, sequences
from sidelight.learn.copies import alignment, shortlist
from sidelight.learn.copies.finder import find_copies
from sidelight.store.stack import LazyStack
from sidelight.vision.fingerprint import fingerprint


def photo(rng):
    """Coloured noise with detail at every scale, as a photo has."""
    layers = [
        Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)).resize((128, 96), 3)
        for side in (3, 6, 12, 24, 48)
    ]
    mean = np.mean([np.asarray(layer, float) for layer in layers], axis=0)
    return Image.fromarray(np.clip(2 * mean - 128, 0, 255).astype(np.uint8))


def with_disc(image, rng, radius, colour="red"):
    image = image.copy()
    centre = rng.uniform(radius, np.array(image.size) - radius)
    ImageDraw.Draw(image).ellipse((*(centre - radius), *(centre + radius)), fill=colour)
    return image


def prints(images):
    return np.stack([fingerprint(np.asarray(image)) for image in images])


def same(codes):
    return codes[:, None] == codes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("change", jitter.CHANGES)
def test_a_changed_photo_joins_its_original_and_no_other(change, rng):
    photos = [photo(rng) for _ in range(12)]
    found = find_copies(prints(photos + [change(one, rng) for one in photos]))
    assert found.units.tolist() == 2 * list(range(12))


def test_only_the_same_picture_is_a_copy(rng):
    original = photo(rng)
    versions = [change(original, rng) for change in (jitter.resize, jitter.mirror, jitter.relight)]
    found = find_copies(prints([original, *versions, with_disc(original, rng, 9), photo(rng)]))
    assert found.bursts.tolist() == found.units.tolist() == [0, 0, 0, 0, 0, 1]
    assert found.copies.tolist() == [0, 0, 0, 0, 1, 2]


def test_a_burst_longer_than_the_shortlist_is_one_unit(rng):
    scenes = [photo(rng) for _ in range(3)]
    found = find_copies(prints([jitter.burst(one, rng) for one in scenes for _ in range(25)]))
    assert found.units.tolist() == np.repeat(range(3), 25).tolist()


def test_neither_order_nor_storage_changes_the_answer(rng):
    photos = [photo(rng) for _ in range(15)]
    thumbnails = prints([jitter.burst(photos[i], rng) for i in rng.integers(0, 15, 40)])
    order = rng.permutation(40)
    on_disk = LazyStack(thumbnails.shape, np.uint8, lambda rows: thumbnails[order[rows]])
    assert (same(find_copies(on_disk).units) == same(find_copies(thumbnails).units[order])).all()


def test_simple_shapes_are_not_copies_of_one_another(rng):
    blank = Image.new("RGB", (128, 96), "white")
    discs = [with_disc(blank, rng, rng.uniform(15, 30)) for _ in range(30)]
    assert find_copies(prints([*discs, discs[0]])).units.tolist() == [*range(30), 0]


def test_handwriting_does_not_melt_into_scenes(rng):
    shapes = rng.uniform(14, 50, (3, 4, 2))
    glyphs = [Image.new("RGB", (64, 64)) for _ in range(240)]
    for index, glyph in enumerate(glyphs):
        stroke = shapes[index % 3] + rng.normal(0, 3, (4, 2))
        ImageDraw.Draw(glyph).line(stroke.ravel().tolist(), "white", 9, "curve")
    found = find_copies(prints(glyph.resize((12, 12)).resize((48, 48)) for glyph in glyphs))
    assert len(set(found.scenes)) >= 0.9 * len(glyphs)


def test_flat_images_are_copies_only_when_of_one_colour():
    flats = [Image.new("RGB", (9, 5), (level,) * 3) for level in (0, 100, 103, 255, 100)]
    assert find_copies(prints(flats)).units.tolist() == [0, 1, 2, 3, 1]


def test_blank_frames_are_copies_whatever_their_noise(rng):
    dark = Image.new("RGB", (256, 256), (10, 10, 10))
    assert not find_copies(prints(sequences.expose(dark, 1, rng) for _ in range(20))).copies.any()


def test_a_placeholder_is_one_picture_however_it_is_encoded(rng):
    missing = Image.new("RGB", (256, 256), "lightgrey")
    ImageDraw.Draw(missing).text((60, 120), "image not found", fill="red")
    versions = [jitter.reencode(jitter.resize(missing, rng), rng) for _ in range(30)]
    assert find_copies(prints([*versions, photo(rng)])).copies.tolist() == [0] * 30 + [1]


def test_frames_that_differ_only_by_noise_are_a_burst_but_not_copies(rng):
    view = photo(rng)
    found = find_copies(prints(sequences.expose(view, 1, rng) for _ in range(12)))
    assert found.copies.tolist() == list(range(12))
    assert not found.bursts.any()


def test_plain_thumbnails_serve_as_fingerprints(rng):
    photos = [photo(rng) for _ in range(6)]
    found = find_copies(prints(photos + [jitter.reencode(one, rng) for one in photos])[..., :3])
    assert found.copies.tolist() == found.units.tolist() == 2 * list(range(6))


def test_a_fingerprint_holds_the_luma_at_twice_its_side(rng):
    luma = rng.integers(0, 256, (96, 96), np.uint8)
    restored = alignment.finest_grey(prints([np.dstack([luma] * 3)]))
    np.testing.assert_allclose(restored[0], luma, atol=2.01)


def test_a_shared_border_and_logo_link_nothing(rng):
    photos = [photo(rng) for _ in range(8)]
    for one in photos:
        ImageDraw.Draw(one).rectangle((0, 0, 127, 95), outline="white", width=8)
        ImageDraw.Draw(one).ellipse((90, 60, 115, 85), fill="black")
    assert find_copies(prints(photos)).units.tolist() == list(range(8))


def test_a_fixed_camera_keeps_its_visits_apart_and_their_bursts_together(rng):
    background = photo(rng)
    visits = [with_disc(with_disc(background, rng, 9), rng, 9, "white") for _ in range(30)]
    noisy = [np.asarray(one) + rng.normal(0, 2, (96, 128, 3)) for one in visits for _ in range(3)]
    found = find_copies(prints(np.clip(noisy, 0, 255).astype(np.uint8)))
    assert found.units.tolist() == np.repeat(range(30), 3).tolist()


def test_deep_vectors_link_a_pair_that_pixels_leave_in_doubt(rng):
    photos = [photo(rng) for _ in range(10)]
    doubtful = [Image.blend(one, photo(rng), 0.57) for one in photos]
    thumbnails = prints(photos + doubtful)
    vectors = np.tile(rng.normal(size=(10, 64)), (2, 1))
    plain, deep = find_copies(thumbnails), find_copies(thumbnails, vectors)
    assert deep.units.max() < plain.units.max()
    assert (same(deep.units) <= same(np.tile(np.arange(10), 2))).all()
    assert deep.copies.tolist() == list(range(20))


@pytest.mark.parametrize("count", [0, 1, 2, 100])
def test_identical_images_are_always_one_unit(count, rng):
    found = find_copies(np.repeat(prints([photo(rng)]), count, axis=0))
    assert found.units.tolist() == found.copies.tolist() == [0] * count


def test_alignment_recovers_a_known_crop_and_mirror(rng):
    whole = photo(rng)
    part = jitter.mirror(whole.crop((16, 0, 128, 84)), rng)
    planes, pairs = alignment.grey(prints([part, whole])), np.array([[0, 1]])
    warps = alignment.best_shifts(alignment.detail(planes, 16), pairs)
    for side in (16, 24, 48):
        warps = alignment.refine(alignment.detail(planes, side), pairs, warps, steps=3)
    np.testing.assert_allclose(warps[0], [[-7 / 8, 0, 1 / 8], [0, 7 / 8, -1 / 8]], atol=0.01)


def test_a_small_shortlist_is_that_of_all_pairs(rng):
    vectors = rng.normal(size=(300, 8)).astype(np.float32)
    nearest = np.argsort(((vectors[:, None] - vectors) ** 2).sum(axis=2), axis=1)[:, 1:4]
    naive = {(min(i, j), max(i, j)) for i, row in enumerate(nearest) for j in row}
    assert set(map(tuple, shortlist.near_pairs(vectors, 3, rng))) == naive


def test_a_large_shortlist_keeps_close_pairs(rng):
    vectors = np.repeat(rng.normal(size=(3000, 48)), 2, axis=0) + rng.normal(0, 0.2, (6000, 48))
    pairs = shortlist.near_pairs(vectors.astype(np.float32), 2, rng)
    assert (pairs[:, 0] < pairs[:, 1]).all()
    assert (pairs[:, 0] // 2 == pairs[:, 1] // 2).sum() >= 2990
