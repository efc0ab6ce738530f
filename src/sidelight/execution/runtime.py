"""How a run is carried out, as opposed to what it computes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypedDict

from sidelight.exceptions import InputError

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""

DESCRIBING = "Describing images"
"""The stage that takes most of a first run."""

Mapper = Callable[..., Iterator[Any]]
"""``mapper(function, inputs, shared=shared)`` yields each ``function(shared, input)`` in order."""


def silent(stage: str, done: int, total: int) -> None:
    """Report no progress."""


def check_seed(seed: Any) -> int:
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise InputError(f"seed must be a whole number from 0 to {2**32 - 1}; got {seed!r}")
    return int(seed)


class RuntimeOptions(TypedDict, total=False):
    """The keyword arguments that every public function passes on to `Runtime`."""

    jobs: int | None
    device: str
    cache: str | os.PathLike[str] | None
    cluster: Any
    progress: Any  # a `Progress`, or None


@dataclass(frozen=True)
class Runtime:
    """Where the work runs and is cached.

    Parameters
    ----------
    jobs : threads to use; None or -1 for one a core.
    device : "cpu", or a PyTorch device such as "cuda".
    cache : folder or fsspec URL; None for ``SIDELIGHT_CACHE``, or else the user's cache folder.
    cluster : address of a Dask scheduler, or a ``distributed.Client``.
    progress : receives the progress of each stage; None for no reports.
    """

    jobs: int | None = None
    device: str = "cpu"
    cache: str | os.PathLike[str] | None = None
    cluster: Any = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.progress is None:
            object.__setattr__(self, "progress", silent)
        if not callable(self.progress):
            raise InputError(
                f"progress must be a function (stage, done, total) or None; got {self.progress!r}"
            )
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(f"jobs must be 1 or more, or -1 for every core; got {self.jobs}")

    @property
    def threads(self) -> int:
        if self.jobs is not None and self.jobs > 0:
            return self.jobs
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
