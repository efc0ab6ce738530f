import json

import numpy as np
import pytest
from PIL import Image

from sidelight import InputError
from sidelight.execution.runtime import Runtime
from sidelight.features import phrases
from sidelight.vision.backbone.files import ModelFiles
from sidelight.vision.language import siglip
from sidelight.vision.language.vocabulary import read_vocabulary
from sidelight.workflows.demo.landscapes import draw_scene

WORDS = ["<pad>", "</s>", "<unk>", "red", "snow", "court"]


def write_tokenizer(folder):
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    stored = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
    }
    (folder / "tokenizer.json").write_text(json.dumps(stored))


def test_a_phrase_is_padded_or_cut_to_the_models_length(tmp_path):
    config = {"model_type": "siglip", "architectures": ["SiglipModel"]}
    config["text_config"] = {"max_position_embeddings": 4}
    (tmp_path / "config.json").write_text(json.dumps(config))
    write_tokenizer(tmp_path)
    model = siglip.Siglip(str(tmp_path))
    assert model._token_ids("red court", 4) == [3, 5, 1, 1]
    assert model._token_ids("snow " * 9, 4) == [4] * 4


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """A small SigLIP with random weights, and the folder that holds it."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    monkeypatch.setattr("sidelight.vision.backbone.encoder.graph_folder", lambda: tmp_path / "g")
    tower = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    tower["num_attention_heads"] = 4
    text = tower | {"vocab_size": len(WORDS), "max_position_embeddings": 8}
    vision = tower | {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    model = transformers.SiglipModel(
        transformers.SiglipConfig(text_config=text, vision_config=vision)
    )
    for weight in model.requires_grad_(False).parameters():
        weight.add_(0.1 * torch.randn_like(weight))
    model.save_pretrained(tmp_path)
    write_tokenizer(tmp_path)
    return model.eval(), tmp_path


def reference(model, pixels, ids):
    import torch

    side = model.config.vision_config.image_size
    square = np.array(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC))
    with torch.no_grad():
        return model(torch.tensor(ids), torch.tensor(square).permute(2, 0, 1)[None] / 127.5 - 1)


def scene():
    return np.asarray(draw_scene(np.random.default_rng(0), ["balloon"])[0])


def test_both_towers_and_the_logits_equal_those_of_transformers(tiny):
    model, folder = tiny
    expected = reference(model, scene(), [[3, 5, 1, 1, 1, 1, 1, 1], [4] * 8])
    ours = siglip.Siglip(str(folder))
    image = ours.embed_image(scene())[None]
    texts = np.stack([ours.embed_text("red court"), ours.embed_text("snow " * 20)])
    np.testing.assert_allclose(image, expected.image_embeds, atol=1e-4)
    np.testing.assert_allclose(texts, expected.text_embeds, atol=1e-4)
    np.testing.assert_allclose(ours.logits(image, texts), expected.logits_per_image, atol=1e-3)


@pytest.mark.model
def test_the_quantised_model_is_close_to_transformers():
    pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    ours = siglip.Siglip()
    model = transformers.SiglipModel.from_pretrained(siglip.DEFAULT_SIGLIP).eval()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(ours.files.path("tokenizer.json")), pad_token="</s>"
    )
    phrase = "a photo of a hot-air balloon"
    ids = tokenizer([phrase], padding="max_length", max_length=64)["input_ids"]
    expected = reference(model, scene(), ids)
    assert ours.embed_text(phrase) @ expected.text_embeds[0].numpy() > 0.99
    assert ours.embed_image(scene()) @ expected.image_embeds[0].numpy() > 0.98


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "dinov2"}))
    with pytest.raises(InputError, match="not a SigLIP"):
        siglip.Siglip(str(tmp_path))


def test_the_built_in_names_are_many_and_would_pass_as_a_users():
    names = read_vocabulary()
    assert len(names) > 700
    assert read_vocabulary(names) == names


def test_the_vectors_in_the_package_are_those_of_the_built_in_names():
    model = f"siglip-1 {ModelFiles(siglip.DEFAULT_SIGLIP).revision} int8"
    assert list(phrases.built_in(model)) == read_vocabulary()
    assert phrases.built_in("another model") == {}


@pytest.mark.model
def test_the_vectors_in_the_package_are_the_models():
    model = siglip.Siglip()
    assert phrases.built_in(model.key)["snow"] @ model.embed_text("a photo of snow") > 0.995


def test_a_phrase_is_embedded_once(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(phrases, "graph_folder", lambda: tmp_path / "kept" / "graphs")
    model = siglip.Siglip(str(tiny[1]))
    first = phrases.embed_phrases(model, ["snow", "red court"], Runtime())
    monkeypatch.setattr(model, "embed_text", lambda _: pytest.fail("embedded again"))
    again = phrases.embed_phrases(model, ["red court", "snow"], Runtime())
    np.testing.assert_array_equal(first, again[::-1])


def test_a_list_saved_on_windows_reads_as_a_clean_one(tmp_path):
    (tmp_path / "names.txt").write_bytes("\ufeffcafé \r\n\r\nclay  court\r\ncafé".encode())
    assert read_vocabulary(tmp_path / "names.txt") == ["café", "clay court"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"\n \n", "needs 1 to"),
        ("snow".encode("utf-16"), "not UTF-8"),
        ("snow".encode("utf-16-le"), "UTF-8 text"),
        (b"snow, " * 30, "one name"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "names.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vocabulary(tmp_path / "names.txt")
