"""Checking a device. "cpu" means NumPy and ONNX Runtime; any other name is PyTorch's."""

from functools import cache
from importlib import import_module
from typing import Any

from sidelight.exceptions import InputError


def import_extra(module: str, extra: str, needed_for: str) -> Any:
    """Import an optional library, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{needed_for} needs {module}, which cannot be imported ({error});"
            f" install Sidelight with its '{extra}' extra"
        ) from error


@cache
def check_device(device: str) -> None:
    """Raise InputError unless this machine can compute on `device`."""
    if device == "cpu":
        return
    torch = import_extra("torch", "torch", f"the device {device!r}")
    try:
        torch.device(device)
    except RuntimeError as error:
        raise InputError(
            f"there is no device {device!r}; give 'cpu', or a PyTorch device such as 'cuda',"
            " 'cuda:1' or 'mps'"
        ) from error
    try:
        torch.ones(1, device=device).sum().item()
    except (AssertionError, ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(
            f"the device {device!r} is not available to PyTorch {torch.__version__} ({cause});"
            " use --device cpu"
        ) from error
