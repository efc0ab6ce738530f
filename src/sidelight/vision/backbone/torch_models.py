"""timm and transformers vision models behind one interface. Only safetensors weights are read."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sidelight.exceptions import InputError
from sidelight.execution.devices import import_extra
from sidelight.vision.backbone.base import IMAGENET_MEAN, IMAGENET_STD, middle_depths
from sidelight.vision.backbone.files import WEIGHTS, ModelFiles


class TorchModel(NamedTuple):
    """A loaded network.

    Attributes
    ----------
    forward : from (b, 3, h, w) normalised pixels to the last layer and the two middle ones, each
        (b, d, rows, cols), or (b, tokens, d) with any class and register tokens first.
    side : of the square images that it was trained on, in pixels.
    """

    module: Any
    forward: Callable[[Any], list[Any]]
    side: int
    mean: Sequence[float]
    std: Sequence[float]


def library_of(files: ModelFiles) -> Any:
    """The library that can load this model."""
    name = "transformers" if "model_type" in files.config else "timm"
    if name == "timm" and "architecture" not in files.config:
        raise InputError(f"{files.name} is neither a transformers nor a timm model")
    for module in ("torch", name):
        library = import_extra(module, "torch", f"the backbone {files.name!r}")
    return library


def load_model(files: ModelFiles) -> TorchModel:
    library = library_of(files)
    return (_from_timm if library.__name__ == "timm" else _from_transformers)(library, files)


def _from_timm(timm: Any, files: ModelFiles) -> TorchModel:
    source = f"local-dir:{files.path(WEIGHTS).parent}"
    try:
        module = timm.create_model(source, pretrained=True, dynamic_img_size=True)
    except TypeError:  # only models with learned positions take the argument
        module = timm.create_model(source, pretrained=True)

    def forward(pixels: Any) -> list[Any]:
        stages = []
        if hasattr(module, "forward_intermediates"):
            last, stages = module.forward_intermediates(pixels)
        else:
            last = module.forward_features(pixels)
        if getattr(module, "output_fmt", None) == "NHWC":
            last = last.permute(0, 3, 1, 2)
        return _with_middle(last, stages)

    trained = module.pretrained_cfg
    return TorchModel(module, forward, trained["input_size"][-1], trained["mean"], trained["std"])


def _from_transformers(transformers: Any, files: ModelFiles) -> TorchModel:
    if not files.has(WEIGHTS) and files.has(index := f"{WEIGHTS}.index.json"):
        weights = [files.path(name) for name in set(files.json(index)["weight_map"].values())]
    else:
        weights = [files.path(WEIGHTS)]
    with _quiet(transformers.utils.logging):
        whole, loading = transformers.AutoModel.from_pretrained(
            weights[0].parent,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    module = getattr(whole, "vision_model", whole).float()
    parameters = inspect.signature(module.forward).parameters
    if "pixel_values" not in parameters or getattr(whole.config, "is_encoder_decoder", False):
        raise ValueError("it is not an image encoder")
    if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
        raise ValueError(f"its file lacks weights such as {missing[0]}")
    options = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in parameters else {}

    def forward(pixels: Any) -> list[Any]:
        output = module(pixel_values=pixels, output_hidden_states=True, **options)
        return _with_middle(output.last_hidden_state, (output.hidden_states or ())[1:])

    name = "preprocessor_config.json"
    processor = files.json(name) if files.has(name) else {}
    normalised = processor.get("do_normalize", True)
    mean = processor.get("image_mean", IMAGENET_MEAN) if normalised else (0, 0, 0)
    std = processor.get("image_std", IMAGENET_STD) if normalised else (1, 1, 1)
    side = getattr(getattr(whole.config, "vision_config", whole.config), "image_size", 224)
    return TorchModel(module, forward, side if isinstance(side, int) else side[0], mean, std)


def _with_middle(last: Any, stages: Sequence[Any]) -> list[Any]:
    stages = stages or [last]
    return [last, *(stages[depth - 1] for depth in middle_depths(len(stages)))]


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
