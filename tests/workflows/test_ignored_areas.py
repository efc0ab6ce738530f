"""What `ignore` covers is in nothing that is written. Here it is the only red in green images."""

import shutil

import numpy as np
import pytest
from PIL import Image

import sidelight
from sidelight.collection import Item, read_picture
from sidelight.execution.runtime import Runtime
from sidelight.features.crops import cut_out
from sidelight.report.thumbnails import open_thumbnail
from sidelight.results.examples import ExampleRequest, make_examples
from sidelight.store.cache import FEATURES
from sidelight.store.shard import Shard
from sidelight.store.storage import Folder
from sidelight.vision.ignoring import cover

IGNORE = ((0.0, 0.0, 1.0, 0.15),)


def draw(path, seed=0, light=0, secret=(255, 0, 0)):
    coarse = np.random.default_rng(seed).integers(0, 100, (6, 8, 3)) + np.array([0, 130, light])
    pixels = np.array(Image.fromarray(coarse.astype(np.uint8)).resize((320, 240)))
    pixels[:36] = secret
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, quality=70)
    return Item(str(path))


def has_red(pixels):
    pixels = np.asarray(pixels).astype(int)
    return (pixels[..., 0] - pixels[..., 1] > 40).any()


@pytest.mark.parametrize("size", [64, 150, 319, 2048])
def test_a_covered_jpeg_is_the_same_whatever_was_there(tmp_path, size):
    red, blue = draw(tmp_path / "r.jpg"), draw(tmp_path / "b.jpg", secret=(0, 0, 255))
    shown = [cover(read_picture(item, size), IGNORE) for item in (red, blue)]
    np.testing.assert_array_equal(*shown)
    np.testing.assert_array_equal(shown[0][-20:], read_picture(red, size).pixels[-20:])


def test_results_matches_and_the_cache_hold_none_of_it(tmp_path):
    (data := tmp_path / "data").mkdir()
    for seed in range(24):
        draw(data / "ab"[seed % 2] / f"{seed}.jpg", seed, light=150 * (seed % 2))
    shutil.copy(data / "a/0.jpg", data / "b/copy.jpg")
    result = sidelight.diff(data, cues="classic", ignore=IGNORE, cache=tmp_path / "cache")
    report = result.save(tmp_path / "out")
    examples = sidelight.load(report.parent).comparison.examples
    assert {example.role for example in examples} == {"member", "lookalike", "copy"}
    matched = sidelight.match(result, data, cache=tmp_path / "cache")
    for example in (*examples, *matched.comparison.examples):
        assert not has_red(open_thumbnail(example.whole))
        assert not has_red(open_thumbnail(example.crop))
    files = Folder(str(tmp_path / "cache"))
    shards = (Shard.open(files, blob) for blob in files.walk(FEATURES))
    cached = [entry.record for shard in shards for entry in shard.entries(files)]
    assert {has_red(record["fingerprint"]) for record in cached} == {False}
    assert tmp_path.name not in report.read_text("utf-8")
    assert result.matches["path"].str.starts_with(str(data)).all()


@pytest.mark.parametrize("carrier", ["sharpness", "noise"])
def test_a_close_up_avoids_the_cover(tmp_path, carrier):
    request = ExampleRequest("p", "member", draw(tmp_path / "a.jpg"), "g", 1.0, carrier=carrier)
    (example,) = make_examples([request], Runtime(), ((0.0, 0.0, 1.0, 0.5),))
    assert example.window[1] > 0.55


def test_the_naming_model_sees_none_of_it(tmp_path):
    item, box = draw(tmp_path / "a.jpg"), (0.1, 0.1, 0.5, 0.5)
    assert has_red(cut_out(item, box, None, ())[0])
    assert not any(has_red(cut_out(item, one, None, IGNORE)[0]) for one in (box, (0, 0, 1, 1)))
