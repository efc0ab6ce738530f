"""Calls to file systems behind fsspec URLs, for sources and for the cache alike."""

import io
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from sidelight.exceptions import InputError

T = TypeVar("T")

_WAITS = (0.5, 1.0, 2.0, 4.0)  # seconds before each further try
_LONGEST_WAIT = 30.0
_GONE = (404, 410)
_TRANSIENT = (408, 425, 429, 500, 502, 503, 504)
_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
_PASSWORD = re.compile(r"(?<=://)[^/@:]*:[^/@]*@")
_SECRET = re.compile(r"(.*[-_])?(signature|sig|token|hmac)|api[-_]?key", re.IGNORECASE)
_SIGNING = re.compile(  # what goes with a signature on S3, Google Cloud, CloudFront and Azure
    r"x-(amz|goog)-.*|awsaccesskeyid|googleaccessid|expires|policy|key-pair-id|s[eiprstv]|s[kpir].{1,3}",
    re.IGNORECASE,
)


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def without_secrets(url: str) -> str:
    """A URL less its password, and less the parts of its query that sign it."""
    if "://" not in url:
        return url
    address, _, query = _PASSWORD.sub("", url).partition("?")
    fields = [(field.partition("=")[0], field) for field in query.split("&") if field]
    if any(_SECRET.fullmatch(name) for name, _ in fields):
        fields = [f for f in fields if not (_SECRET.fullmatch(f[0]) or _SIGNING.fullmatch(f[0]))]
        query = "&".join(field for _, field in fields)
    return f"{address}?{query}" if query else address


def call(url: str, action: Callable[[Any, str], T], doing: str = "read") -> T:
    """``action(file system, path in it)``, tried again while the fault may pass.

    Raises
    ------
    FileNotFoundError : only if the server says that there is no such file.
    InputError : for a missing driver, a refusal or a network fault. That ends the run, since
        skipping files for it could bias one group.
    """
    from fsspec import url_to_fs

    shown = without_secrets(url)
    # A signature covers the URL exactly as it is spelt.
    options = {"encoded": True} if is_http(url) and shown != url else {}
    waits = iter(_WAITS)
    while True:
        try:
            return action(*url_to_fs(url, **options))
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each driver has errors of its own
            # The HTTP driver raises FileNotFoundError for any fault, with the real one behind it.
            causes = list(_causes(error))
            status = next(filter(None, map(_status, causes)), None)
            absent = isinstance(error, _ABSENT) and not (is_http(url) and error.__cause__)
            if status in _GONE or (absent and not status):
                raise FileNotFoundError(shown) from None
            passing = status in _TRANSIENT if status else any(map(_is_network_fault, causes))
            if not passing or (wait := next(waits, None)) is None:
                fault = _describe(status, causes).replace(url, shown)
                fault = re.sub(r"\S+://\S+", lambda found: without_secrets(found[0]), fault)
                tries = f", after {len(_WAITS) + 1} tries" if passing else ""
                raise InputError(f"cannot {doing} {shown}: {fault}{tries}") from None
            time.sleep(min(max(wait, *map(_wait_asked_for, causes)), _LONGEST_WAIT))


class RemoteFile(io.RawIOBase):
    """A file too large to fetch whole, each read of which is tried again like any other call."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._file = call(url, lambda system, inner: system.open(inner, "rb"))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def readinto(self, buffer: Any) -> int:
        data = call(self._url, lambda *_: self._file.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> int | None:
    """The HTTP status in an error of aiohttp, botocore, or the Google or Azure driver."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    codes = (vars(error).get(name) for name in ("status", "status_code", "code"))
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)


def _is_network_fault(error: BaseException) -> bool:
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return re.search("Connection|Timeout|Payload", names) is not None


def _wait_asked_for(error: BaseException) -> float:
    seconds = (getattr(error, "headers", None) or {}).get("Retry-After", "")
    return float(seconds) if seconds.isdigit() else 0.0


def _describe(status: int | None, causes: list[BaseException]) -> str:
    from http.client import responses

    if status is None:
        fault = next((cause for cause in causes if not isinstance(cause, _ABSENT)), causes[0])
        return str(fault) or type(fault).__name__
    advice = "; check the credentials, and that a signed URL has not expired"
    named = f"the server answered {status} {responses.get(status, '')}".rstrip()
    return named + advice * (status in (401, 403))
