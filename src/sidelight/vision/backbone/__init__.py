"""Pretrained networks that turn an image into a grid of patch features."""

from sidelight.execution.runtime import Progress, silent
from sidelight.vision.backbone.base import Backbone, Layers, patch_grid
from sidelight.vision.backbone.dinov2 import Dinov2
from sidelight.vision.backbone.files import DEFAULT_BACKBONE, ModelFiles
from sidelight.vision.backbone.pytorch import TorchBackbone

__all__ = ["DEFAULT_BACKBONE", "Backbone", "Layers", "load_backbone", "patch_grid"]


def load_backbone(
    name: str | None = None, device: str = "cpu", progress: Progress = silent
) -> Backbone:
    """The model with this Hugging Face name, or in this folder. Weights load on first use.

    DINOv2 on "cpu" runs on ONNX Runtime. Any other model or device needs the torch extra.
    """
    files = ModelFiles(name or DEFAULT_BACKBONE, progress)
    if device == "cpu" and Dinov2.supports(files):
        return Dinov2(files)
    return TorchBackbone(files, device)
