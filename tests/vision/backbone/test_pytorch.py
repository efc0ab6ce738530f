import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sidelight.exceptions import InputError
from sidelight.vision.backbone import load_backbone
from sidelight.vision.backbone.batching import Batcher
from sidelight.vision.backbone.files import ModelFiles
from sidelight.vision.backbone.pytorch import TorchBackbone

VIT = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
VISION = {**VIT, "image_size": 64, "patch_size": 8}
TRANSFORMERS = {
    "vit": VISION,
    "dinov2_with_registers": VISION,
    "siglip": {"vision_config": VISION, "text_config": VIT},
    "resnet": {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
    "swin": {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 2},
}
TIMM = ["test_resnet", "test_vit", "swin_tiny_patch4_window7_224"]


def save_transformers(folder, kind, settings):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **settings)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def save_timm(folder, kind):
    timm = pytest.importorskip("timm")
    pytest.importorskip("torch").manual_seed(0)
    folder.mkdir()
    timm.models.save_for_hf(timm.create_model(kind), str(folder), safe_serialization=True)
    return str(folder)


@pytest.mark.parametrize("kind", [*TRANSFORMERS, *TIMM])
def test_a_mark_shows_where_it_is_whatever_the_model(kind, tmp_path, capsys):
    folder = tmp_path / "model"
    saved = (
        save_timm(folder, kind)
        if kind in TIMM
        else save_transformers(folder, kind, TRANSFORMERS[kind])
    )
    capsys.readouterr()
    backbone = load_backbone(saved)
    clean = np.full((120, 200, 3), 110, np.uint8)
    marked = clean.copy()
    marked[20:40, 140:160] = np.random.default_rng(0).integers(0, 2, (20, 20, 3)) * 255
    before, after = (backbone.layers(pixels, tokens=60) for pixels in (clean, marked))
    assert before.embedding.shape == before.last.shape[2:]
    assert len(before.middle) == 2
    for a, b in zip((before.last, *before.middle), (after.last, *after.middle), strict=True):
        assert a.shape[:2] == (6, 10) and a.dtype == np.float32
        row, col = np.unravel_index(np.linalg.norm(a - b, axis=2).argmax(), (6, 10))
        assert abs(row - 1) <= 1 and abs(col - 7) <= 1
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("half", "tolerance"), [(False, 1e-3), (True, 0.1)])
def test_batches_on_a_device_agree_with_onnx_runtime(tiny_dinov2, pixels, half, tolerance):
    device, onnx = TorchBackbone(ModelFiles(tiny_dinov2), "cpu:0", half), load_backbone(tiny_dinov2)
    images = [np.roll(pixels, i, axis=0)[: 56 - 20 * (i % 2)] for i in range(12)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda image: device.layers(image, 24), images))
    for image, found in zip(images, results, strict=True):
        for a, b in zip(found, onnx.layers(image, 24), strict=True):
            np.testing.assert_allclose(a, b, atol=tolerance)
    assert device.key != onnx.key


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [("bert", VIT, "not an image encoder"), ("vit_mae", VISION, "other features each time")],
)
def test_a_model_without_a_steady_grid_is_refused(kind, settings, message, pixels, tmp_path):
    with pytest.raises(InputError, match=message):
        load_backbone(save_transformers(tmp_path / "model", kind, settings)).patches(pixels)


def test_a_missing_extra_is_named_before_any_work(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"model_type": "vit"}')
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="'torch' extra"):
        load_backbone(str(tmp_path))


def test_values_that_wait_are_batched_by_kind_and_share_a_failure():
    batches, started = [], threading.Event()

    def run(values):
        started.set()
        while not batches and len(batcher._waiting) < 10:
            time.sleep(0.001)
        batches.append(values)
        return [1 / (value % 3 - 1) for value in values]

    batcher = Batcher(run)
    with ThreadPoolExecutor(11) as pool:
        first = pool.submit(batcher, 0, 0, 3)
        started.wait()
        futures = [first, *(pool.submit(batcher, value, value % 3, 3) for value in range(1, 11))]
    assert sorted(map(len, batches)) == [1, 1, 3, 3, 3]
    for value, future in enumerate(futures):
        if value % 3 == 1:
            assert isinstance(future.exception(), ZeroDivisionError)
        else:
            assert future.result() == value % 3 - 1
