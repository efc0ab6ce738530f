import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import sidelight
from sidelight.cli.app import app
from sidelight.exceptions import InputError
from sidelight.workflows.indexing import cache_usage, prune_cache


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for seed in range(3):
        pixels = np.random.default_rng(seed).integers(0, 256, (48, 64, 3), np.uint8)
        Image.fromarray(pixels).save(folder / f"{seed}.png")
    (folder / "broken.jpg").write_text("not an image")
    return folder


def test_index_fills_the_cache_that_the_cache_command_shows_and_prunes(photos, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--cache", str(tmp_path / "cache")])
        assert result.exit_code == 0, result.exception
        return result.stdout

    cold = json.loads(run("index", photos, "--cues", "classic", "--json"))
    assert (cold["images"], cold["computed"]) == (3, 3)
    assert [skip["path"] for skip in cold["skipped"]] == [str(photos / "broken.jpg")]
    assert sidelight.index(photos, cues="classic", cache=tmp_path / "cache")["computed"] == 0
    assert "broken.jpg" in run("index", photos, "--cues", "classic")

    (shown,) = json.loads(run("cache", "--json"))["sets"]
    on_disk = sum(path.stat().st_size for path in tmp_path.rglob("*.shard"))
    assert (shown["images"], shown["bytes_per_image"]) == (3, on_disk // 3)
    assert "3 images" in run("cache", "show")
    assert "Removed 0 images" in run("cache", "prune", "--older-than", 1, "--max-size", "1 MiB")
    Image.new("RGB", (64, 48)).save(photos / "later.png")
    run("index", photos, "--cues", "classic")
    assert "Removed 3 images" in run("cache", "prune", "--max-size", f"{on_disk / 1000}kB")
    assert "Removed 1 images" in run("cache", "prune", "--all")
    assert cache_usage(tmp_path / "cache")["bytes"] == 0


def test_no_readable_image_is_an_error(photos):
    for path in photos.glob("*.png"):
        path.unlink()
    with pytest.raises(InputError, match=r"broken\.jpg"):
        sidelight.index(photos, cues="classic")


@pytest.mark.parametrize(
    "limits", [{}, {"max_size": "20"}, {"max_size": "lots"}, {"max_size": -1}, {"older_than": -1}]
)
def test_an_unclear_request_to_prune_is_refused(tmp_path, limits):
    with pytest.raises(InputError, match="--"):
        prune_cache(tmp_path, **limits)
