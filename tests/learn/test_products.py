import sys

import numpy as np
import pytest

from sidelight.devices import check_device
from sidelight.errors import InputError
from sidelight.learn import products


@pytest.fixture(params=["cpu", "cpu:0"])
def device(request, monkeypatch):
    if request.param != "cpu":
        pytest.importorskip("torch")
    monkeypatch.setitem(products._BLOCK_VALUES, request.param, 500)
    return request.param


def test_narrow_types_do_not_overflow(device):
    left = np.full((3, 8), 127, np.int8)
    result = products.product(left, left.T, device)
    np.testing.assert_array_equal(result, np.full((3, 3), 8 * 127**2, np.float32), strict=True)


@pytest.mark.parametrize("k", [1, 7, 500])
@pytest.mark.parametrize("shape", [(203, 5), (203, 4, 5)])
def test_top_products_finds_the_nearest_points_or_bags(device, shape, k):
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=shape), rng.normal(size=(9, 5))
    distances = ((queries[:, None, None] - points.reshape(203, -1, 5)) ** 2).sum(-1).min(-1)
    indices, scores = products.top_products(queries, points, k, device, -(points**2).sum(-1) / 2)
    expected = np.sort(distances)[:, :k]
    np.testing.assert_allclose(np.take_along_axis(distances, indices, 1), expected, atol=1e-4)
    np.testing.assert_allclose((queries**2).sum(1, keepdims=True) - 2 * scores, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "message"), [("gpu", "no device 'gpu'"), ("cuda:99", "not available"), ("meta", "not")]
)
def test_a_missing_device_is_named(name, message):
    pytest.importorskip("torch")
    with pytest.raises(InputError, match=message):
        check_device(name)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="'torch' extra"):
        check_device("cuda:98")
