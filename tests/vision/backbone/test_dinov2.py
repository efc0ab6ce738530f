import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import huggingface_hub
import numpy as np
import pytest
from skimage import data

from sidelight.exceptions import InputError, UnreadableError
from sidelight.vision.backbone import DEFAULT_BACKBONE, base, load_backbone, patch_grid
from sidelight.vision.backbone.dinov2 import Dinov2
from sidelight.vision.backbone.files import ModelFiles, _bar_class


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


@pytest.fixture
def offline(monkeypatch):
    def refuse(*args, **kwargs):
        raise ConnectionError("no network")

    def disconnect():
        for name in ("get_hf_file_metadata", "hf_hub_download"):
            monkeypatch.setattr(huggingface_hub, name, refuse)

    return disconnect


@pytest.mark.parametrize("name", ["tiny", pytest.param(DEFAULT_BACKBONE, marks=pytest.mark.model)])
def test_float32_agrees_with_transformers(name, tiny_dinov2, pixels):
    import torch
    from transformers import AutoModel

    files = ModelFiles(tiny_dinov2 if name == "tiny" else name)
    layers = Dinov2(files, int8=False).layers(pixels, tokens=24)
    model = AutoModel.from_pretrained(files.path("config.json").parent)
    normalised = torch.tensor((pixels / 255 - base.IMAGENET_MEAN) / base.IMAGENET_STD).float()
    with torch.inference_mode():
        output = model(normalised.permute(2, 0, 1)[None], output_hidden_states=True)
    depth = model.config.num_hidden_layers
    states = output.last_hidden_state, *(output.hidden_states[depth * n // 4] for n in (2, 3))
    np.testing.assert_allclose(layers.embedding, states[0][0, 0], atol=2e-3)
    for ours, theirs in zip((layers.last, *layers.middle), states, strict=True):
        np.testing.assert_allclose(ours, theirs[0, 1:].reshape(4, 6, -1), atol=2e-3)


@pytest.mark.model
def test_int8_keeps_a_photo_and_a_faint_mark_on_a_flat_background():
    int8 = load_backbone()
    exact = Dinov2(int8.files, int8=False)
    clean = cv2.resize(data.astronaut(), (224, 224), interpolation=cv2.INTER_AREA)
    clean[140:] = 230
    marked = cv2.putText(clean.copy(), "stock", (70, 192), cv2.FONT_HERSHEY_SIMPLEX, 0.6, [220] * 3)
    (a, a_marked), (b, b_marked) = ([n.patches(x) for x in (clean, marked)] for n in (int8, exact))
    assert 0.99 < cosines(a, b).mean() < 0.99999
    assert cosines(*((x[13, 5:8]).ravel() for x in (a_marked - a, b_marked - b))) > 0.95


@pytest.mark.model
def test_the_network_is_not_used_once_the_weights_are_here(offline, pixels, tmp_path):
    expected = load_backbone().patches(pixels, 24)
    offline()
    base._loaded.clear()
    shutil.rmtree(tmp_path / "graphs")
    np.testing.assert_array_equal(load_backbone().patches(pixels, 24), expected)


def test_a_failed_download_names_the_way_out(offline, monkeypatch, pixels):
    offline()
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args, **kwargs: None)
    backbone = load_backbone()
    assert backbone.key, "a warm cache needs no weights"
    with pytest.raises(InputError, match=r"no network.*--cues classic") as caught:
        backbone.patches(pixels)
    assert not isinstance(caught.value, UnreadableError)


def test_a_download_reports_megabytes_and_prints_nothing(capsys):
    reports = []
    with _bar_class("Downloading", lambda *report: reports.append(report))(total=5e6) as bar:
        bar.update(2e6)
        bar.update(3e6)
    assert reports == [("Downloading", 2, 5), ("Downloading", 5, 5)]
    assert capsys.readouterr() == ("", "")


def test_the_built_graph_is_reused_and_a_damaged_one_rebuilt(tiny_dinov2, pixels, tmp_path):
    backbone = load_backbone(tiny_dinov2)
    expected = backbone.patches(pixels, 24)
    (graph,) = (tmp_path / "graphs").iterdir()
    whole, written = graph.read_bytes(), graph.stat().st_ino
    base._loaded.clear()
    backbone.patches(pixels, 24)
    assert graph.stat().st_ino == written

    base._loaded.clear()
    graph.write_bytes(whole[: len(whole) // 2])
    np.testing.assert_array_equal(backbone.patches(pixels, 24), expected)
    assert graph.read_bytes() == whole


def test_threads_and_pickled_copies_give_the_same_features(tiny_dinov2, pixels):
    backbone = load_backbone(tiny_dinov2, progress=lambda *_: None)
    copy = pickle.loads(pickle.dumps(backbone))
    images = [pixels[: 20 + 3 * i] for i in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(copy.patches, images))
    np.testing.assert_equal(together, [backbone.patches(image) for image in images])


def test_a_folders_key_follows_its_weights(tiny_dinov2, pixels, tmp_path):
    folder = shutil.copytree(tiny_dinov2, tmp_path / "copy")
    assert load_backbone(str(folder)).key == load_backbone(tiny_dinov2).key
    (folder / "model.safetensors").write_bytes(b"version https://git-lfs")
    assert load_backbone(str(folder)).key != load_backbone(tiny_dinov2).key
    with pytest.raises(InputError, match="fetch it again"):
        load_backbone(str(folder)).patches(pixels)


@pytest.mark.parametrize(("name", "message"), [("./nowhere", "neither"), (".", "no config")])
def test_what_is_not_a_model_is_named(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        load_backbone(name)


@pytest.mark.parametrize(
    ("shape", "grid"),
    [((500, 500), (16, 16)), ((360, 640), (12, 21)), ((640, 360), (21, 12)), ((9, 9000), (1, 256))],
)
def test_the_grid_keeps_the_aspect_and_the_cost(shape, grid):
    assert patch_grid(*shape, 256) == grid
