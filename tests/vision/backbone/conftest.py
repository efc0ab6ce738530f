import numpy as np
import pytest

from sidelight.vision.backbone import base, encoder


@pytest.fixture(autouse=True)
def fresh_process(tmp_path, monkeypatch):
    """No model is loaded, and built graphs stay out of the user's cache."""
    monkeypatch.setattr(base, "_loaded", {})
    monkeypatch.setattr(encoder, "graph_folder", lambda: tmp_path / "graphs")


@pytest.fixture
def pixels():
    return np.random.default_rng(0).integers(0, 256, (56, 84, 3), np.uint8)


@pytest.fixture(scope="session")
def tiny_dinov2(tmp_path_factory):
    """The folder of a small DINOv2 in which every weight, gain and bias is random."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=32, num_hidden_layers=4, num_attention_heads=2, patch_size=14, image_size=70
    )
    model = transformers.Dinov2Model(config)
    for weights in model.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    model.save_pretrained(folder := tmp_path_factory.mktemp("dinov2"))
    return str(folder)
