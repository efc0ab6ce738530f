"""Large single-precision matrix products, with NumPy on "cpu" and PyTorch on any other device."""

from typing import Any

import numpy as np

from sidelight.devices import check_device

_BLOCK_VALUES = {"cpu": 1 << 21}
_DEVICE_BLOCK_VALUES = 1 << 27


def product(left: np.ndarray, right: np.ndarray, device: str = "cpu") -> np.ndarray:
    """``left @ right`` as a float32 ndarray."""
    return _fetch(_send(left, device) @ _send(right, device))


def top_products(
    queries: np.ndarray,
    points: Any,
    k: int,
    device: str = "cpu",
    offsets: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each query q, the k points p with the largest ``q . p + offset(p)``, best first.

    Offsets of ``-|p|² / 2`` make these the nearest in Euclidean distance. Only the winners come
    back from the device.

    Parameters
    ----------
    queries : (q, d).
    points : (n, d), or (n, r, d) bags that each score as their best member. Of any real type, and
        possibly on disk: they are read a block at a time.
    offsets : (n,) or (n, r).

    Returns
    -------
    indices, scores : each (q, min(k, n)).
    """
    members = points.shape[1] if len(points.shape) == 3 else 1
    budget = _BLOCK_VALUES.get(device, _DEVICE_BLOCK_VALUES)
    step = max(k, budget // (members * max(queries.shape)))
    sent = _send(queries, device)
    indices = np.empty((len(queries), 0), np.intp)
    scores = np.empty((len(queries), 0), np.float32)
    for start in range(0, len(points), step):
        block = _send(points[start : start + step], device)
        values = block.reshape(-1, queries.shape[1]) @ sent.T
        if offsets is not None:
            values += _send(offsets[start : start + step], device).reshape(-1, 1)
        places, best = _top(values.reshape(len(block), members, len(queries)), k)
        indices, scores = np.hstack([indices, start + places]), np.hstack([scores, best])
        order = np.lexsort((indices, -scores))[:, :k]
        indices, scores = (np.take_along_axis(a, order, axis=1) for a in (indices, scores))
    return indices, scores


def _top(values: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    """From (n, r, q) values, the places and scores of each query's k best bags, in any order."""
    k = min(k, len(values))
    if isinstance(values, np.ndarray):
        bags = np.ascontiguousarray(values.max(axis=1).T)
        places = np.argpartition(bags, -k, axis=1)[:, -k:]
        return places, np.take_along_axis(bags, places, axis=1)
    best, places = values.amax(dim=1).T.topk(k, dim=1, sorted=False)
    return _fetch(places), _fetch(best)


def _send(array: np.ndarray, device: str) -> Any:
    if device == "cpu":
        return np.asarray(array, np.float32)
    check_device(device)
    import torch

    # Narrow types travel as they are, and are widened on the device.
    narrow = array.dtype if array.dtype.itemsize < 4 else np.float32
    return torch.tensor(np.ascontiguousarray(array, narrow), device=device).float()


def _fetch(array: Any) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()
