"""Any timm or transformers vision model as the backbone, on any PyTorch device."""

import math
from contextlib import nullcontext
from typing import Any

import numpy as np

from sidelight.exceptions import InputError
from sidelight.execution.devices import check_device
from sidelight.vision.backbone.base import Backbone, Layers, load_once, patch_grid, resize
from sidelight.vision.backbone.batching import Batcher
from sidelight.vision.backbone.files import ModelFiles
from sidelight.vision.backbone.torch_models import library_of, load_model

_BATCH_TOKENS = 64 * 256


class TorchBackbone(Backbone):
    """A backbone run by PyTorch.

    On "cpu" each thread runs its own image. On any other device, "cpu:0" included, the images of
    all threads are batched, which can change their features by rounding. CUDA runs in float16.
    """

    def __init__(self, files: ModelFiles, device: str = "cpu", half: bool | None = None) -> None:
        library_of(files)
        self.files = files
        self.device = device
        self.half = device.startswith("cuda") if half is None else half
        self.key = f"torch-1 {files.revision} {'float16' if self.half else 'float32'}"

    def layers(self, pixels: np.ndarray, tokens: int = 256) -> Layers:
        network = load_once(f"{self.key} {self.device}", self._load)
        grid = patch_grid(pixels.shape[0], pixels.shape[1], tokens)
        request = (resize(pixels, *network.input_shape(grid)), grid)
        if self.device == "cpu":
            return network.run([request])[0]
        return network.batcher(request, grid, max(1, _BATCH_TOKENS // tokens))

    def _load(self) -> "_Network":
        check_device(self.device)
        try:
            return _Network(self.files, self.device, self.half)
        except InputError:
            raise
        except Exception as error:  # each library fails in its own way on a model it cannot run
            cause = str(error).partition("\n")[0]
            raise InputError(f"{self.files.name} cannot be the backbone: {cause}") from error


class _Network:
    """A model on its device. How its outputs lie over the image is found by trying it."""

    def __init__(self, files: ModelFiles, device: str, half: bool) -> None:
        import torch

        self._model = load_model(files)
        self._model.module.eval().to(device)
        self._device = torch.device(device)
        self._half = half
        self._mean, self._std = (
            255 * torch.tensor(values, dtype=torch.float32, device=device).reshape(-1, 1, 1)
            for values in (self._model.mean, self._model.std)
        )
        self.batcher = Batcher(self.run)
        self._probe()

    def input_shape(self, grid: tuple[int, int]) -> tuple[int, int]:
        """One stride for each patch; or the trained square, for a model that takes no other."""
        if self._stride is None:
            return self._model.side, self._model.side
        return grid[0] * self._stride, grid[1] * self._stride

    def run(self, requests: list[tuple[np.ndarray, tuple[int, int]]]) -> list[Layers]:
        """The layers of (pixels, grid) requests that all have the same grid."""
        pixels, grid = np.stack([image for image, _ in requests]), requests[0][1]
        outputs = self._forward(pixels, self._half)
        if self._half and not all(output.isfinite().all() for output in outputs):
            outputs = self._forward(pixels, half=False)
        grids = [self._on_grid(output, grid, pixels.shape[1:3]) for output in outputs]
        embeddings = outputs[0][:, 0] if self._prefix else grids[0].mean(dim=(1, 2))
        arrays = [tensor.contiguous().cpu().numpy() for tensor in (embeddings, *grids)]
        return [Layers(a, b, tuple(middle)) for a, b, *middle in zip(*arrays, strict=True)]

    def _forward(self, pixels: np.ndarray, half: bool = False) -> list[Any]:
        import torch

        precision = torch.autocast(self._device.type, torch.float16) if half else nullcontext()
        with torch.inference_mode(), precision:
            batch = torch.from_numpy(pixels).to(self._device).permute(0, 3, 1, 2)
            outputs = self._model.forward((batch - self._mean) / self._std)
            return [output.float() for output in outputs]

    def _on_grid(self, output: Any, grid: tuple[int, int], shape: tuple[int, ...]) -> Any:
        """A layer as (b, rows, cols, d), resampled if it has a grid of its own."""
        from torch.nn.functional import interpolate

        if output.ndim == 3:
            patches = output[:, self._prefix :]
            rows = round(math.sqrt(patches.shape[1] * shape[0] / shape[1]))
            output = patches.unflatten(1, (rows, -1)).permute(0, 3, 1, 2)
        if output.shape[2:] != grid:
            finer = output.shape[2] >= grid[0] and output.shape[3] >= grid[1]
            output = interpolate(output, grid, mode="area" if finer else "bilinear")
        return output.permute(0, 2, 3, 1)

    def _probe(self) -> None:
        """Find how many tokens come before the patches, and whether other shapes are taken."""
        side = self._model.side
        noise = np.random.default_rng(0).integers(0, 256, (1, side, side, 3), np.uint8)
        last, again = (self._forward(noise)[0] for _ in range(2))
        if (last - again).abs().max() > 1e-2 * last.abs().max():
            raise ValueError("it gives other features each time it sees the same image")
        across = last.shape[-1] if last.ndim == 4 else math.isqrt(last.shape[1])
        self._prefix = 0 if last.ndim == 4 else last.shape[1] - across**2
        self._stride: int | None = None
        stride = side // across
        for rows, cols in ((2, 5), (13, 20)):
            try:
                last = self._forward(np.zeros((1, rows * stride, cols * stride, 3), np.uint8))[0]
            except (AssertionError, RuntimeError, ValueError):
                return
            if last[0].numel() != (self._prefix + rows * cols) * again.shape[1 + (last.ndim == 3)]:
                return
        self._stride = stride
