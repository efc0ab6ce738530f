import sys

import numpy as np
import pytest

from sidelight.exceptions import InputError
from sidelight.execution.devices import check_device
from sidelight.learn.scan import products


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
@pytest.mark.parametrize(("dtype", "k"), [("f2", 1), ("i1", 7), ("f8", 203)])
def test_top_bags_are_the_nearest(device, dtype, k, monkeypatch):
    if device != "cpu":
        pytest.importorskip("torch")
    monkeypatch.setattr(products, "_REGIONS_PER_PRODUCT", 50)
    monkeypatch.setattr(products, "_DEVICE_VALUES", 500)
    rng = np.random.default_rng(0)
    bags, queries = rng.uniform(-20, 20, (203, 4, 5)).astype(dtype), rng.normal(0, 10, (9, 5))
    distances = ((queries[:, None, None] - bags) ** 2).sum(-1)
    top = products.top_bags(queries, bags, (bags.astype("f4") ** 2).sum(-1) / 2, k, device)
    expected = np.sort(distances.min(-1))[:, :k]
    found = distances[np.arange(9)[:, None], top.bags, top.regions]
    np.testing.assert_allclose(found, expected, atol=1e-2)
    np.testing.assert_allclose((queries**2).sum(1)[:, None] - 2 * top.scores, expected, atol=1e-2)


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
