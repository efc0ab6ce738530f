"""A model's files: in a folder, or downloaded once from its publisher on Hugging Face."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from sidelight.exceptions import InputError
from sidelight.execution.runtime import Progress, silent
from sidelight.vision.backbone.ranges import OnlyWhole, fetch_tensors, weights_folder

DEFAULT_BACKBONE = "facebook/dinov2-small"
DEFAULT_SIGLIP = "google/siglip-base-patch16-224"
WEIGHTS = "model.safetensors"

# With a pinned commit, the cache key is known without the network or the weights.
_PINNED = {
    DEFAULT_BACKBONE: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    DEFAULT_SIGLIP: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
}
_HUB_NAME = re.compile(r"\w+([.-]\w+)*/\w+([.-]\w+)*")
_WITHOUT_BACKBONE = "pass a model's folder to --backbone, or use --cues classic, which needs none"


class ModelFiles:
    """The files of one model. The network is used only for a file that is not here yet.

    Parameters
    ----------
    name : a folder, or a Hugging Face name such as "facebook/dinov2-small".
    progress : receives the megabytes downloaded.
    advice : ends the message when a file cannot be had.
    """

    def __init__(self, name: str, progress: Progress = silent, advice: str = _WITHOUT_BACKBONE):
        self.name = name
        self.progress = progress
        self.advice = advice
        folder = Path(name).expanduser()
        self.folder = folder.resolve() if folder.is_dir() else None
        if self.folder is None and not _HUB_NAME.fullmatch(name):
            raise InputError(
                f"the model {name!r} is neither a folder nor a Hugging Face name such as"
                f" {DEFAULT_BACKBONE!r}"
            )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "progress": silent}

    @cached_property
    def revision(self) -> str:
        """Identifies the weights: the publisher's commit, or a digest of the folder's files."""
        if self.folder is None:
            return _PINNED.get(self.name) or self._download("config.json", None).parent.name
        digest = hashlib.sha256()
        for path in sorted([*self.folder.glob("*.json"), *self.folder.glob("*.safetensors")]):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:40]

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json("config.json")

    def json(self, filename: str) -> dict[str, Any]:
        path = self.path(filename)
        try:
            return dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is not a model's configuration: {error}") from error

    def has(self, filename: str) -> bool:
        """Whether the model has this file, which is then downloaded."""
        from huggingface_hub.errors import RemoteEntryNotFoundError

        try:
            self.path(filename)
        except InputError as error:
            if error.__cause__ is None or isinstance(error.__cause__, RemoteEntryNotFoundError):
                return False
            raise
        return True

    def path(self, filename: str) -> Path:
        if self.folder is None:
            return self._download(filename, self.revision)
        if not (self.folder / filename).is_file():
            raise InputError(f"the model folder {self.folder} has no {filename}")
        return self.folder / filename

    def tensors(self, *prefixes: str) -> dict[str, np.ndarray]:
        """As float32, the weights whose names start with any of `prefixes`; by default all."""
        from safetensors import SafetensorError, safe_open

        path = self.path(WEIGHTS)
        try:
            with safe_open(path, framework="numpy") as file:
                names = [name for name in file.keys() if name.startswith(prefixes or "")]  # noqa: SIM118
                return {name: np.asarray(file.get_tensor(name), np.float32) for name in names}
        except (SafetensorError, TypeError) as error:
            raise InputError(f"{path} cannot be read ({error}); fetch it again") from error

    def some_tensors(self, part: str, *prefixes: str) -> dict[str, np.ndarray]:
        """As `tensors`, but of a large file only the weights that start with `part` are fetched."""
        import huggingface_hub as hub

        if self.folder is None and not isinstance(
            hub.try_to_load_from_cache(self.name, WEIGHTS, revision=self.revision), str
        ):
            url = hub.hf_hub_url(self.name, WEIGHTS, revision=self.revision)
            report = partial(self.progress, f"Downloading {self.name} (MB)")
            with self._downloading(WEIGHTS), suppress(OnlyWhole):
                paths = fetch_tensors(url, part, weights_folder() / self.revision, report)
                return {
                    name: np.asarray(np.load(path), np.float32)
                    for name, path in paths.items()
                    if name.startswith(prefixes)
                }
        return self.tensors(*prefixes)

    def _download(self, filename: str, revision: str | None) -> Path:
        import huggingface_hub as hub

        found = hub.try_to_load_from_cache(self.name, filename, revision=revision)
        if isinstance(found, str):
            return Path(found)
        if found is not None:  # known not to exist
            raise InputError(f"{self.name} has no {filename}. Check the name, {self.advice}.")
        bar = _bar_class(f"Downloading {self.name} (MB)", self.progress)
        with self._downloading(filename):
            # The download retries for half a minute, so first see if there is a network at all.
            with suppress(hub.errors.HfHubHTTPError):
                hub.get_hf_file_metadata(hub.hf_hub_url(self.name, filename, revision=revision))
            return Path(hub.hf_hub_download(self.name, filename, revision=revision, tqdm_class=bar))

    @contextmanager
    def _downloading(self, filename: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the client's errors share no base class
            cause = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise InputError(
                f"could not download {filename} of {self.name} from Hugging Face ({cause})."
                f" Check the name and the connection, {self.advice}."
            ) from error


def _bar_class(stage: str, progress: Progress) -> type:
    """A tqdm class, which is what the download client takes, that reports instead of printing."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.total and self.total >= 1e6:
                progress(stage, int(self.n // 1e6), int(self.total // 1e6))

    return Bar
