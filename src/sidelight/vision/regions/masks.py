"""An image's regions, which may nest or overlap, and how a record stores them."""

import zlib
from collections.abc import Mapping

import numpy as np

from sidelight.jit import compiled
from sidelight.vision.regions.label_sums import bounds_by_label, histogram_by_label, sum_by_label

MASK_ARRAYS = ("mask.shape", "mask.parts", "mask.members")
"""The arrays of a record that `region_mask` needs."""


class Regions:
    """Regions as unions of disjoint parts, so that a sum over pixels is made only once.

    Parameters
    ----------
    parts : (h, w) int32, the part that each pixel is in.
    members : (n, parts) bool, the parts that make up each region. No region is empty.

    Attributes
    ----------
    sizes : (n,) pixels in each region.
    boxes : (n, 4) x0, y0, x1, y1 in pixels, ends excluded.
    """

    def __init__(self, parts: np.ndarray, members: np.ndarray) -> None:
        self.parts = parts
        self.members = members
        self.sizes = np.zeros(len(members), np.int64)
        self.boxes = np.zeros((len(members), 4), np.int64)
        self.boxes[:, :2] = max(parts.shape)
        _unite(members, *bounds_by_label(parts, members.shape[1]), self.boxes, self.sizes)

    @classmethod
    def from_masks(cls, masks: np.ndarray) -> "Regions":
        """Regions from (n, h, w) bool masks."""
        parts = np.zeros(masks[0].size, np.int64)
        for byte in np.packbits(masks.reshape(len(masks), -1), axis=0):
            _, first, parts = np.unique(parts * 256 + byte, return_index=True, return_inverse=True)
        members = np.ascontiguousarray(masks.reshape(len(masks), -1)[:, first])
        return cls(parts.reshape(masks.shape[1:]).astype(np.int32), members)

    def __len__(self) -> int:
        return len(self.members)

    def mask(self, index: int) -> np.ndarray:
        """One region's pixels, (h, w) bool."""
        return self.members[index].take(self.parts)

    def covered(self) -> np.ndarray:
        """The pixels that are in any region, (h, w) bool."""
        return self.members.any(axis=0).take(self.parts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each region's mean of `values`, which is (h, w) or (h, w, d). Returns (n, d)."""
        return self.pool(sum_by_label(self.parts, self.members.shape[1], values))

    def pool(self, sums: np.ndarray, columns: int | None = None) -> np.ndarray:
        """Each region's mean (n, d), from the first d `columns` of the sums over each part."""
        means = np.zeros((len(self), sums[:, :columns].shape[1]))
        _pool(self.members, self.sizes, sums, means)
        return means

    def histogram(
        self, bins: np.ndarray, size: int, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """The share of each region in each of `size` bins, (n, size).

        `bins` and `weights`, which says how often a pixel counts, are (h, w) uint8.
        """
        counts = histogram_by_label(self.parts, self.members.shape[1], bins, weights)
        return self.pool(counts, size)

    def to_record(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The boxes, areas and masks of the regions numbered `rows`."""
        height, width = self.parts.shape
        count = self.members.shape[1]
        parts = self.parts.astype(np.min_scalar_type(count))
        return {
            "boxes": (self.boxes[rows] / (width, height, width, height)).astype(np.float32),
            "areas": (self.sizes[rows] / self.parts.size).astype(np.float32),
            "mask.shape": np.array([height, width, count], np.int32),
            "mask.parts": np.frombuffer(zlib.compress(parts.tobytes(), 1), np.uint8),
            "mask.members": np.packbits(self.members[rows], axis=1),
        }


def region_mask(record: Mapping[str, np.ndarray], index: int) -> np.ndarray:
    """The mask (h, w) bool of a record's region. It spans the whole image, at a reduced size."""
    height, width, count = record["mask.shape"]
    parts = np.frombuffer(
        zlib.decompress(record["mask.parts"].tobytes()), np.min_scalar_type(count)
    )
    members = np.unpackbits(record["mask.members"][index]).astype(bool)
    return members[parts.reshape(height, width)]


@compiled()
def _unite(
    members: np.ndarray,
    part_boxes: np.ndarray,
    part_sizes: np.ndarray,
    boxes: np.ndarray,
    sizes: np.ndarray,
) -> None:
    for region in range(len(members)):
        for part in range(members.shape[1]):
            if members[region, part]:
                sizes[region] += part_sizes[part]
                for c in range(2):
                    boxes[region, c] = min(boxes[region, c], part_boxes[part, c])
                    boxes[region, c + 2] = max(boxes[region, c + 2], part_boxes[part, c + 2])


@compiled(error_model="numpy")
def _pool(members: np.ndarray, sizes: np.ndarray, sums: np.ndarray, means: np.ndarray) -> None:
    for region in range(len(members)):
        mean, size = means[region], sizes[region]
        for part in range(members.shape[1]):
            if members[region, part]:
                for c in range(len(mean)):
                    mean[c] += sums[part, c]
        for c in range(len(mean)):
            mean[c] /= size
