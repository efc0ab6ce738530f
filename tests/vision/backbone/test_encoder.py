import numpy as np
import pytest
from scipy.special import softmax

from sidelight.vision.backbone import encoder
from sidelight.vision.backbone.encoder import Affine, Block, Encoder, EncoderSession, products

WIDTH, HEADS = 64, 2
RNG = np.random.default_rng(0)
TOKENS, OFFSETS = RNG.normal(size=(2, 20, WIDTH)).astype(np.float32)
NORM = Affine(np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32))


def extreme(outputs, inputs):
    """A layer whose every weight quantises to ±127: the worst case for saturation."""
    weight = RNG.choice([-1, 1], (outputs, inputs)) / np.sqrt(inputs)
    return Affine(weight.astype(np.float32), RNG.normal(size=outputs).astype(np.float32))


BLOCK = Block(NORM, extreme(192, 64), extreme(64, 64), NORM, extreme(256, 64), extreme(64, 256))


def naive(x):
    def norm(x):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)

    def linear(x, layer):
        return x @ layer.weight.T + layer.bias

    q, k, v = linear(norm(x), BLOCK.qkv).reshape(len(x), 3, HEADS, -1).transpose(1, 2, 0, 3)
    attention = softmax(q @ k.mT / np.sqrt(WIDTH / HEADS), axis=2)
    x = x + linear(np.hstack(attention @ v), BLOCK.out)
    h = linear(norm(x), BLOCK.up)
    x = x + linear(h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))), BLOCK.down)
    return norm(x), x


def run(int8):
    weights = Encoder([BLOCK], NORM, HEADS, 1e-6, gelu="tanh", int8=int8, taps=[1])
    return EncoderSession(f"test {len(int8)}", lambda: weights)(TOKENS, OFFSETS)


@pytest.mark.parametrize(("int8", "tolerance"), [((), 1e-4), (products(range(1)), 0.1)])
def test_the_graph_agrees_with_a_naive_encoder(int8, tolerance):
    np.testing.assert_allclose(run(int8), naive(TOKENS + OFFSETS), atol=tolerance)


def test_the_kernel_for_older_processors_gives_the_same_states(monkeypatch):
    expected = run(products(range(1)))
    monkeypatch.setattr(encoder, "_saturates", lambda: True)
    np.testing.assert_array_equal(run(products(range(1))), expected)
