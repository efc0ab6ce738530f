"""SigLIP (Zhai et al. 2023) on ONNX Runtime: pictures and phrases as vectors in one space."""

import json
import threading
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from PIL import Image
from scipy.special import softmax

from sidelight.exceptions import InputError
from sidelight.execution.runtime import Progress, silent
from sidelight.vision.backbone.encoder import Affine, Block, Encoder, EncoderSession, products
from sidelight.vision.backbone.files import DEFAULT_SIGLIP, ModelFiles

_ADVICE = "pass a SigLIP model's folder to --name-model, or use --no-name"
_DEFAULTS = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "max_position_embeddings": 64,
}

# A few outlying channels in these products cause most of the int8 error, so they stay in float32.
_INT8 = {
    "vision": products(range(12)) - {(0, "up"), (0, "down"), (5, "down")},
    "text": products(range(12)) - {(0, "up"), (0, "down")},
}

_Tower = tuple[EncoderSession, dict[str, np.ndarray]]


class Siglip:
    """Both towers, each loaded on first use. Thread-safe; a call runs on the caller's thread.

    Parameters
    ----------
    name : a Hugging Face name or a folder, in the `transformers` layout.
    int8 : quantise the default model. Others run in float32, since theirs has not been measured.
    advice : ends the message when the model cannot be used.
    """

    def __init__(
        self,
        name: str = DEFAULT_SIGLIP,
        progress: Progress = silent,
        int8: bool = True,
        advice: str = _ADVICE,
    ):
        self.files = ModelFiles(name, progress, advice)
        config = self.files.config
        if config.get("model_type") != "siglip" or config.get("architectures") != ["SiglipModel"]:
            raise InputError(f"{name} is not a SigLIP model with both towers; {advice}")
        self._int8 = int8 and name == DEFAULT_SIGLIP
        self.key = f"siglip-1 {self.files.revision} {'int8' if self._int8 else 'float32'}"
        self._towers: dict[str, _Tower] = {}
        self._loading = threading.Lock()

    def embed_image(
        self, pixels: np.ndarray, grid: int | None = None, focus: np.ndarray | None = None
    ) -> np.ndarray:
        """The (d,) unit vector of (h, w, 3) uint8 pixels, which are squashed to a square.

        The square is `grid` patches wide, by default as in training. Fewer are quicker. With an
        (h, w) mask as `focus`, it is the mean of that vector and of one pooled from the mask's
        patches alone, which tells of the region and not of what stands out beside it.
        """
        session, weights = self._tower("vision")
        positions = weights["embeddings.position_embedding.weight"]
        patch = weights["embeddings.patch_embedding.weight"].shape[-1]
        trained = round(len(positions) ** 0.5)
        if (grid := min(grid or trained, trained)) < trained:
            shrink = cv2.resize(np.eye(trained), (trained, grid), interpolation=cv2.INTER_CUBIC)
            positions = np.kron(shrink, shrink).astype(np.float32) @ positions
        square = Image.fromarray(pixels).resize((grid * patch,) * 2, Image.Resampling.BICUBIC)
        patches = np.asarray(square, np.float32).reshape(grid, patch, grid, -1).swapaxes(1, 2)
        offsets = positions + weights["embeddings.patch_embedding.bias"]
        states = session(patches.reshape(grid * grid, -1) / 127.5 - 1, offsets)[0]
        pooled = [states]
        if focus is not None:
            shares = cv2.resize(focus.astype("f4"), (grid, grid), interpolation=cv2.INTER_AREA)
            pooled.append(states[shares.ravel() >= shares.max() / 2])
        config = self._config("vision")
        return np.mean([_unit(_pool(some, weights, config)) for some in pooled], axis=0)

    def embed_text(self, text: str) -> np.ndarray:
        """The (d,) unit vector of a phrase."""
        session, weights = self._tower("text")
        positions = weights["embeddings.position_embedding.weight"]
        tokens = weights["embeddings.token_embedding.weight"][self._token_ids(text, len(positions))]
        return _unit(_linear(session(tokens, positions)[0][-1], weights, "head"))

    def logits(self, images: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """The (n, m) log odds that each of (n, d) images goes with each of (m, d) phrases."""
        scale, bias = self._calibration
        return scale * images @ texts.T + bias

    def _token_ids(self, text: str, length: int) -> list[int]:
        """The model reads its last position, and was trained with the padding in full view."""
        ids = list(self._tokenizer.encode(text).ids)
        return ids + [self._tokenizer.token_to_id("</s>")] * (length - len(ids))

    @cached_property
    def _calibration(self) -> tuple[float, float]:
        tensors = self.files.some_tensors("logit_", "logit_")
        return np.exp(tensors["logit_scale"].item()), tensors["logit_bias"].item()

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        length = self._config("text")["max_position_embeddings"]
        # The file format is the one way to set these that every release of tokenizers has.
        stored = self.files.json("tokenizer.json") | {
            "truncation": {
                "direction": "Right",
                "max_length": length,
                "strategy": "LongestFirst",
                "stride": 0,
            },
            "padding": None,
        }
        tokenizer: Any = Tokenizer.from_str(json.dumps(stored))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # from 1.0

    def _config(self, tower: str) -> dict[str, Any]:
        return _DEFAULTS | self.files.config.get(f"{tower}_config", {})

    def _weights(self, tower: str, *parts: str) -> dict[str, np.ndarray]:
        tensors = self.files.some_tensors(tower, *(f"{tower}_model.{part}" for part in parts))
        return {name.partition(".")[2]: tensor for name, tensor in tensors.items()}

    def _tower(self, tower: str) -> _Tower:
        """The encoder, and the weights of the layers before and after it."""
        with self._loading:
            if tower not in self._towers:
                self._towers.clear()  # callers finish with one tower first, and each is large
                session = EncoderSession(f"{self.key} {tower}", lambda: self._encoder(tower))
                self._towers[tower] = session, self._weights(tower, "embeddings", "head")
            return self._towers[tower]

    def _encoder(self, tower: str) -> Encoder:
        norm = "post_layernorm" if tower == "vision" else "final_layer_norm"
        config = self._config(tower)
        weights = self._weights(tower, "encoder", "embeddings.patch_embedding", norm)
        stem = weights.get("embeddings.patch_embedding.weight")
        return Encoder(
            blocks=[_block(weights, number) for number in range(config["num_hidden_layers"])],
            norm=Affine.read(weights, norm),
            heads=config["num_attention_heads"],
            epsilon=config["layer_norm_eps"],
            stem=None if stem is None else stem.transpose(0, 2, 3, 1).reshape(len(stem), -1),
            gelu="tanh",
            int8=_INT8[tower] if self._int8 else (),
        )


def _block(weights: dict[str, np.ndarray], number: int) -> Block:
    def read(*names: str) -> Affine:
        return Affine.read(weights, *(f"encoder.layers.{number}.{name}" for name in names))

    return Block(
        norm1=read("layer_norm1"),
        qkv=read(*(f"self_attn.{part}_proj" for part in "qkv")),
        out=read("self_attn.out_proj"),
        norm2=read("layer_norm2"),
        up=read("mlp.fc1"),
        down=read("mlp.fc2"),
    )


def _pool(states: np.ndarray, weights: dict[str, np.ndarray], config: dict[str, Any]) -> np.ndarray:
    """Attend to (n, d) states with the learnt probe, then apply the head's residual MLP.

    With one query, the key and value projections can act on it and on the pooled states instead
    of on every state. The key's bias shifts all logits alike, so it drops out.
    """
    heads, width = config["num_attention_heads"], states.shape[1]
    to_query, to_key, to_value = weights["head.attention.in_proj_weight"].reshape(
        3, heads, -1, width
    )
    query_bias, _, value_bias = weights["head.attention.in_proj_bias"].reshape(3, heads, -1)
    query = to_query @ weights["head.probe"].ravel() + query_bias
    logits = np.einsum("hk,hkd->hd", query, to_key) @ states.T / query.shape[1] ** 0.5
    values = np.einsum("hkd,hd->hk", to_value, softmax(logits, axis=1) @ states) + value_bias
    pooled = _linear(values.ravel(), weights, "head.attention.out_proj")

    normal = (pooled - pooled.mean()) / (pooled.var() + config["layer_norm_eps"]) ** 0.5
    normal = normal * weights["head.layernorm.weight"] + weights["head.layernorm.bias"]
    hidden = _linear(normal, weights, "head.mlp.fc1")
    hidden *= 0.5 + 0.5 * np.tanh((2 / np.pi) ** 0.5 * (hidden + 0.044715 * hidden**3))
    return pooled + _linear(hidden, weights, "head.mlp.fc2")


def _linear(x: np.ndarray, weights: dict[str, np.ndarray], name: str) -> np.ndarray:
    return weights[f"{name}.weight"] @ x + weights[f"{name}.bias"]


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
