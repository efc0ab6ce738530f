"""The large matrix products of a search, with NumPy on "cpu" and PyTorch on any other device."""

from typing import Any, NamedTuple

import numpy as np

from sidelight.execution.devices import check_device
from sidelight.jit import compiled

_REGIONS_PER_PRODUCT = 2048  # keeps a product in the processor's cache
_DEVICE_VALUES = 1 << 27


class Top(NamedTuple):
    """For each of q queries, its k best bags, their best regions and their scores: each (q, k)."""

    bags: np.ndarray
    regions: np.ndarray
    scores: np.ndarray


def top_bags(
    queries: np.ndarray, bags: Any, half_norms: np.ndarray, k: int, device: str = "cpu"
) -> Top:
    """For each query p, the k bags whose best region z has the largest ``z.p - half_norm(z)``.

    With half norms of ``|z|² / 2`` these are the nearest in Euclidean distance. The best is first.

    Parameters
    ----------
    queries : (q, d).
    bags : (n, R, d) with R <= 256, of any real type and possibly on disk.
    half_norms : (n, R) float32.
    k : at most n.
    """
    count, per_bag, dimensions = bags.shape
    if per_bag > 256:
        raise ValueError(f"a bag can have at most 256 regions; got {per_bag}")
    queries = np.asarray(queries, np.float32)
    best = np.empty((count, len(queries)), np.float32)
    where = np.empty(best.shape, np.uint8)
    on_cpu = device == "cpu"
    regions = _REGIONS_PER_PRODUCT if on_cpu else _DEVICE_VALUES // max(queries.shape)
    step = max(1, regions // per_bag)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        block = bags[rows].reshape(-1, dimensions)
        if on_cpu:
            products = block.astype(np.float32) @ queries.T
            _best_regions(products, half_norms[rows], best[rows], where[rows])
        else:
            best[rows], where[rows] = _best_on_device(queries, block, half_norms[rows], device)

    scores = np.ascontiguousarray(best.T)
    chosen = np.argpartition(scores, count - k, axis=1)[:, count - k :]
    scores = np.take_along_axis(scores, chosen, axis=1)
    order = np.argsort(-scores, axis=1, kind="stable")
    chosen = np.take_along_axis(chosen, order, axis=1).astype(np.int32)
    return Top(chosen, np.take_along_axis(where.T, chosen, 1), np.take_along_axis(scores, order, 1))


@compiled()
def _best_regions(
    products: np.ndarray, half_norms: np.ndarray, best: np.ndarray, where: np.ndarray
) -> None:
    """Fill in each bag's best score and region for each query, from (bags * R, q) products."""
    bags, regions = half_norms.shape
    for bag in range(bags):
        top, at = best[bag], where[bag]
        top[:] = -np.inf
        for region in range(regions):
            row = products[bag * regions + region]
            half, index = half_norms[bag, region], np.uint8(region)
            for query in range(len(top)):
                value = row[query] - half
                at[query] = index if value > top[query] else at[query]
                top[query] = max(value, top[query])


def _best_on_device(
    queries: np.ndarray, block: np.ndarray, half_norms: np.ndarray, device: str
) -> tuple[np.ndarray, np.ndarray]:
    """The product and `_best_regions`. Regions travel in their own type, and only bests return."""
    check_device(device)
    import torch

    def send(array: np.ndarray) -> Any:
        narrow = array.dtype if array.dtype.itemsize < 4 else np.float32
        return torch.tensor(np.ascontiguousarray(array, narrow), device=device).float()

    scores = torch.addmm(-send(half_norms).reshape(-1, 1), send(block), send(queries).T)
    best, where = scores.reshape(*half_norms.shape, -1).max(dim=1)
    return best.cpu().numpy(), where.to(torch.uint8).cpu().numpy()
