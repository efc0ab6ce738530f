"""Plain transformer encoders on ONNX Runtime, built from their weights.

Each block is pre-norm, with full attention::

    x = x + out(attention(qkv(norm1(x))))
    x = x + down(gelu(up(norm2(x))))

In int8, a weight matrix has one scale for each output, and activations have one scale for each
call. So a call takes one sequence: batch mates would change one another's features.
"""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from platformdirs import user_cache_path

from sidelight.store.atomic import write_file

GRAPH_VERSION = 1
_FUSED = "com.microsoft"  # the domain of ONNX Runtime's fused operators


class Affine(NamedTuple):
    """A linear layer's (outputs, inputs) weight or a norm's (d,) gain, and its bias."""

    weight: np.ndarray
    bias: np.ndarray

    @classmethod
    def read(cls, tensors: Mapping[str, np.ndarray], *names: str) -> "Affine":
        """The layers ``<name>.weight`` and ``<name>.bias``, with their outputs side by side."""
        return cls(
            np.concatenate([tensors[f"{name}.weight"] for name in names]),
            np.concatenate([tensors[f"{name}.bias"] for name in names]),
        )

    def scaled(self, gain: np.ndarray) -> "Affine":
        """This linear layer followed by an (outputs,) gain."""
        return Affine(self.weight * gain[:, None], self.bias * gain)


class Block(NamedTuple):
    norm1: Affine
    qkv: Affine
    out: Affine
    norm2: Affine
    up: Affine
    down: Affine


@dataclass(frozen=True)
class Encoder:
    """The weights of ``norm(blocks(tokens @ stem.T + offsets))``.

    Attributes
    ----------
    stem : (d, k) projection of flattened patches, or None when tokens are already embedded.
    gelu : the exact function, or its tanh approximation.
    int8 : the products to run in int8, as (block number, "qkv" | "out" | "up" | "down").
    taps : numbers of blocks after which the raw states are wanted too.
    """

    blocks: Sequence[Block]
    norm: Affine
    heads: int
    epsilon: float
    stem: np.ndarray | None = None
    gelu: Literal["exact", "tanh"] = "exact"
    int8: Collection[tuple[int, str]] = ()
    taps: Sequence[int] = ()


def products(blocks: range) -> set[tuple[int, str]]:
    """Every product of these blocks, for `Encoder.int8`."""
    return {(number, name) for number in blocks for name in ("qkv", "out", "up", "down")}


class EncoderSession:
    """A loaded encoder. Thread-safe; a call runs on the caller's thread alone.

    Parameters
    ----------
    key : identifies the weights and their quantisation; the built graph is kept under it.
    read : gives the weights. Not called when the graph has been built before.
    """

    def __init__(self, key: str, read: Callable[[], Encoder]) -> None:
        self._session = _open_kept(key, lambda: build_graph(read()), _saturates())

    def __call__(self, tokens: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
        """The final (n, d) states, then each tap's, from (n, k) tokens and (n, d) offsets."""
        outputs = self._session.run(None, {"tokens": tokens[None], "offsets": offsets[None]})
        return [states[0] for states in outputs]


def graph_folder() -> Path:
    return user_cache_path("sidelight", appauthor=False) / "graphs"


def _open_kept(key: str, build: Callable[[], bytes], unsigned: bool) -> Any:
    """A session of the graph that is kept under `key`, which is built if need be."""
    name = hashlib.sha256(f"{key} {GRAPH_VERSION}".encode()).hexdigest()[:32]
    path = graph_folder() / f"{name}.onnx"
    try:
        return _open(str(path), unsigned)
    except Exception:  # absent or damaged; ONNX Runtime's errors share no base class
        session = _open(graph := build(), unsigned)
        with suppress(OSError):  # a read-only home folder costs only the time to build
            write_file(path, graph)
        return session


@cache
def _saturates() -> bool:
    """Whether this processor sums pairs of int8 products in 16 bits, as x86 does without VNNI."""
    width = 64

    def build() -> bytes:
        graph = _Graph()
        output = graph.quantised("x", Affine(np.ones((width, width), "f4"), np.zeros(width, "f4")))
        return graph.serialise({"x": width}, {output: width})

    session = _open_kept("saturation", build, unsigned=False)
    return not np.allclose(session.run(None, {"x": np.ones((1, 16, width), "f4")})[0], width)


def _open(graph: str | bytes, unsigned: bool) -> Any:
    """With `unsigned` weights the sums never saturate. The result is the same, but slower."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned)))
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def build_graph(encoder: Encoder) -> bytes:
    """The serialised ONNX model, from "tokens" and "offsets" to the final and tapped states."""
    graph = _Graph()

    def norm(x: str, layer: Affine) -> str:
        return graph.add("LayerNormalization", x, *layer, epsilon=encoder.epsilon)

    def linear(x: str, number: int, name: str) -> str:
        layer = getattr(encoder.blocks[number], name)
        if (number, name) in encoder.int8:
            return graph.quantised(x, layer)
        return graph.add("Add", graph.add("MatMul", x, layer.weight.T), layer.bias)

    gelu = {"exact": "Gelu", "tanh": "FastGelu"}[encoder.gelu]
    x = "tokens" if encoder.stem is None else graph.add("MatMul", "tokens", encoder.stem.T)
    x = graph.add("Add", x, "offsets")
    states = []
    for number, block in enumerate(encoder.blocks):
        qkv = graph.split(linear(norm(x, block.norm1), number, "qkv"), 3)
        mixed = graph.add("MultiHeadAttention", *qkv, num_heads=encoder.heads, domain=_FUSED)
        x = graph.add("Add", x, linear(mixed, number, "out"))
        hidden = graph.add(gelu, linear(norm(x, block.norm2), number, "up"), domain=_FUSED)
        x = graph.add("Add", x, linear(hidden, number, "down"))
        states.append(x)

    width = len(encoder.norm.bias)
    inputs = {"tokens": width if encoder.stem is None else encoder.stem.shape[1], "offsets": width}
    outputs = [norm(x, encoder.norm), *(graph.add("Identity", states[n - 1]) for n in encoder.taps)]
    return graph.serialise(inputs, dict.fromkeys(outputs, width))


class _Graph:
    """ONNX nodes and constants, named as they are added."""

    def __init__(self) -> None:
        import onnx

        self._onnx = onnx
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def quantised(self, x: str, layer: Affine) -> str:
        scale = np.maximum(np.abs(layer.weight).max(axis=1), 1e-30) / 127
        levels = np.rint(layer.weight.T / scale).astype(np.int8)
        zeros = np.zeros(len(scale), np.int8)
        return self.add("DynamicQuantizeMatMul", x, levels, scale, zeros, layer.bias, domain=_FUSED)

    def split(self, x: str, parts: int) -> list[str]:
        outputs = [f"{x}.{part}" for part in range(parts)]
        node = self._onnx.helper.make_node("Split", [x], outputs, axis=2, num_outputs=parts)
        self._nodes.append(node)
        return outputs

    def serialise(self, inputs: dict[str, int], outputs: dict[str, int]) -> bytes:
        helper, float32 = self._onnx.helper, self._onnx.TensorProto.FLOAT
        sources, sinks = (
            [helper.make_tensor_value_info(name, float32, [1, "n", d]) for name, d in end.items()]
            for end in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "encoder", sources, sinks, self._constants)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name
