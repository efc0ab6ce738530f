"""DINOv2 (Oquab et al. 2023) on ONNX Runtime, from weights in the `transformers` layout."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from sidelight.exceptions import InputError
from sidelight.vision.backbone.base import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    Backbone,
    Layers,
    load_once,
    middle_depths,
    patch_grid,
    resize,
)
from sidelight.vision.backbone.encoder import Affine, Block, Encoder, EncoderSession, products
from sidelight.vision.backbone.files import DEFAULT_BACKBONE, ModelFiles

# Five of DINOv2-small's 48 products cause most of the int8 error, and stay in float32. In block 0
# a few channels are twenty times the rest, which drowns faint marks on flat backgrounds; in block
# 2 the same goes for one hidden unit.
_SMALL_INT8 = products(range(1, 12)) - {(2, "down")}


class Dinov2(Backbone):
    """DINOv2 on the CPU.

    The small model runs in int8 unless `int8` is False. Other sizes run in float32, since which
    of their products bear quantisation has not been measured.
    """

    def __init__(self, files: ModelFiles, *, int8: bool = True) -> None:
        self.files = files
        self.int8 = int8
        self.key = f"dinov2-2 {files.revision} {'int8' if int8 else 'float32'}"

    @staticmethod
    def supports(files: ModelFiles) -> bool:
        if files.name == DEFAULT_BACKBONE:
            return True
        config = files.config
        return (
            config.get("model_type") == "dinov2"
            and config.get("architectures", ["Dinov2Model"]) == ["Dinov2Model"]
            and config.get("hidden_act") == "gelu"
            and config.get("qkv_bias", True)
            and not config.get("use_swiglu_ffn")
        )

    def layers(self, pixels: np.ndarray, tokens: int = 256) -> Layers:
        network = load_once(self.key, self._load)
        rows, cols = patch_grid(pixels.shape[0], pixels.shape[1], tokens)
        states = network(resize(pixels, rows * network.side, cols * network.side))
        last, *middle = (layer[1:].reshape(rows, cols, -1) for layer in states)
        return Layers(states[0][0], last, tuple(middle))

    def _load(self) -> "_Network":
        try:
            session = EncoderSession(self.key, self._read_encoder)
            return _Network(session, self.files.tensors("embeddings."))
        except KeyError as error:
            raise InputError(f"{self.files.name} is not a whole DINOv2: no {error}") from error

    def _read_encoder(self) -> Encoder:
        config, tensors = self.files.config, self.files.tensors()
        depth, width = config["num_hidden_layers"], config["hidden_size"]
        stem = tensors["embeddings.patch_embeddings.projection.weight"]
        return Encoder(
            blocks=[_read_block(tensors, f"encoder.layer.{number}") for number in range(depth)],
            norm=Affine.read(tensors, "layernorm"),
            heads=config["num_attention_heads"],
            epsilon=config["layer_norm_eps"],
            stem=stem.transpose(0, 2, 3, 1).reshape(width, -1),
            int8=_SMALL_INT8 if self.int8 and (depth, width) == (12, 384) else (),
            taps=middle_depths(depth),
        )


def _read_block(tensors: dict[str, np.ndarray], block: str) -> Block:
    """One block, with each LayerScale folded into the product before it."""

    def read(*names: str) -> Affine:
        return Affine.read(tensors, *(f"{block}.{name}" for name in names))

    return Block(
        norm1=read("norm1"),
        qkv=read(*(f"attention.attention.{part}" for part in ("query", "key", "value"))),
        out=read("attention.output.dense").scaled(tensors[f"{block}.layer_scale1.lambda1"]),
        norm2=read("norm2"),
        up=read("mlp.fc1"),
        down=read("mlp.fc2").scaled(tensors[f"{block}.layer_scale2.lambda1"]),
    )


class _Network:
    """From pixels, in whole patches, to each layer's (1 + patches, d) states, class token first."""

    def __init__(self, session: EncoderSession, embeddings: dict[str, Any]) -> None:
        self.side = embeddings["embeddings.patch_embeddings.projection.weight"].shape[-1]
        self._session = session
        self._mean = np.tile(255 * np.array(IMAGENET_MEAN, np.float32), self.side**2)
        self._gain = np.tile(1 / (255 * np.array(IMAGENET_STD, np.float32)), self.side**2)
        positions = embeddings["embeddings.position_embeddings"][0]
        self._class_token = embeddings["embeddings.cls_token"][0] + positions[:1]
        self._bias = embeddings["embeddings.patch_embeddings.projection.bias"]
        trained = round((len(positions) - 1) ** 0.5)
        self._planes = np.ascontiguousarray(positions[1:].T).reshape(-1, trained, trained)
        self._offsets = lru_cache(maxsize=32)(self._interpolate_offsets)

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        side = self.side
        rows, cols = pixels.shape[0] // side, pixels.shape[1] // side
        patches = pixels.reshape(rows, side, cols, -1).swapaxes(1, 2).reshape(rows * cols, -1)
        tokens = np.zeros((1 + len(patches), patches.shape[1]), np.float32)
        tokens[1:] = (patches - self._mean) * self._gain
        return self._session(tokens, self._offsets(rows, cols))

    def _interpolate_offsets(self, rows: int, cols: int) -> np.ndarray:
        """What is added to each projected token. The class token's pixels are zero."""
        planes = [cv2.resize(p, (cols, rows), interpolation=cv2.INTER_CUBIC) for p in self._planes]
        positions = np.stack(planes, axis=-1).reshape(rows * cols, -1)
        return np.vstack([self._class_token, positions + self._bias])
