"""Sources on a web server that refuses, fails for a while, or changes its files."""

import hashlib
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image

import sidelight
from sidelight import remote
from sidelight.collection import content_key, read_collection, read_picture
from sidelight.collection.downloads import DOWNLOADS
from sidelight.exceptions import InputError, UnreadableError
from sidelight.store.cache import Cache

SIGNATURE = "?X-Amz-Credential=KEY%2Fs3&X-Amz-Signature=SECRET"


class Handler(BaseHTTPRequestHandler):
    """Answers with the statuses in `server.faults`, and then with the files in `server.root`."""

    def do_GET(self):
        name = self.path.partition("?")[0]
        file, server = self.server.root / name[1:], self.server
        server.asked.append(name)
        if server.faults:
            return self.send_error(server.faults.pop())
        if "signed" in name and (self.command == "HEAD" or not self.path.endswith(SIGNATURE)):
            return self.send_error(403)
        if not file.is_file():
            return self.send_error(404)
        whole = data = file.read_bytes()
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            data = whole[int(span[1]) : int(span[2]) + 1]
        self.send_response(206 if span else 200)
        self.send_header("Content-Length", str(len(data)))
        if server.tags:
            self.send_header("ETag", hashlib.sha256(whole).hexdigest())
        self.end_headers()
        return self.wfile.write(data * (self.command == "GET"))

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *arguments):
        """Keep quiet."""


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "_WAITS", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.faults, server.tags, server.asked = tmp_path, [], True, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def item(server, save):
    save("a.png")
    return read_collection({"path": [f"{server.url}/a.png"]}).items[0]


@pytest.mark.parametrize("status", [401, 403, 429, 500, 503])
def test_a_refusal_ends_the_run_and_is_named(server, item, status):
    server.faults = [status] * 50
    for attempt in (lambda: read_picture(item, 32), lambda: read_collection(item.path)):
        with pytest.raises(InputError, match=f"answered {status}") as caught:
            attempt()
        assert not isinstance(caught.value, UnreadableError)


def test_a_passing_fault_is_tried_again(server, item):
    server.faults = [429, 503]
    assert read_picture(item, 32).width == 96


@pytest.mark.parametrize(("room", "requests"), [(10**6, 1), (10, 3)])
def test_a_run_downloads_an_image_once_if_it_has_room(server, item, monkeypatch, room, requests):
    monkeypatch.setattr("sidelight.collection.downloads._MOST_BYTES", room)
    server.asked.clear()
    with DOWNLOADS.keeping():
        item = replace(item, digest=content_key(item))
        read_picture(item, 64), read_picture(item, 32)
    assert len(server.asked) == requests
    read_picture(item, 64)
    assert len(server.asked) == requests + 1


def test_a_kept_download_does_not_stand_in_for_a_newer_version(server, item, tmp_path):
    with DOWNLOADS.keeping():
        content_key(item)
        file = tmp_path / item.path.rpartition("/")[2]
        Image.new("RGB", (40, 40), "white").save(file)
        item = replace(item, digest=hashlib.sha256(file.read_bytes()).hexdigest())
        assert read_picture(item, 64).pixels.min() == 255


def test_only_a_404_is_a_missing_file(server, item, tmp_path):
    (tmp_path / "a.png").unlink()
    with pytest.raises(UnreadableError, match="does not exist"):
        content_key(item, Cache(tmp_path / "cache"))


def test_signed_urls_are_read_and_their_signatures_not_saved(server, save, film, paint, pan):
    names = [f"signed/{number}.png" for number in range(4)]
    for number, name in enumerate(names):
        save(name, paint(seed=number))
    film("signed/a.mp4", pan(10))
    urls = [f"{server.url}/{name}{SIGNATURE}" for name in (*names, "signed/a.mp4", "signed/x.png")]
    result = sidelight.diff({"path": urls}, list("aabbab"), cues="histogram")
    assert [(g.images, g.skipped) for g in result.comparison.groups] == [(3, 0), (2, 1)]
    assert result.comparison.skipped[0]["path"] == f"{server.url}/signed/x.png"
    result.save(server.root / "result", csv=True)
    for file in (server.root / "result").iterdir():
        assert not re.search(b"SECRET|KEY%2F", file.read_bytes())


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://h/i?id=3&s=large", "https://h/i?id=3&s=large"),
        ("https://h/i?id=3&token=t", "https://h/i?id=3"),
        ("https://me:word@h/a.jpg?sv=1&se=2&sp=r&sig=x", "https://h/a.jpg"),
    ],
)
def test_what_names_a_file_stays_in_its_url(url, shown):
    assert remote.without_secrets(url) == shown


@pytest.mark.parametrize("tags", [True, False])
def test_a_replaced_video_has_a_new_digest(server, film, pan, tmp_path, tags):
    server.tags, memo = tags, Cache(tmp_path / "cache")
    seen = set()
    for seed in range(2):
        path = Path(film("a.mp4", pan(10, seed)))
        path.write_bytes(path.read_bytes().ljust(20_000, b"\0"))
        (item,) = read_collection(f"{server.url}/a.mp4", memo=memo).items
        seen |= {content_key(item, memo), read_picture(item, 32).pixels.tobytes()}
    assert len(seen) == 4


def test_files_named_only_by_a_token_stay_apart(server):
    items = read_collection({"path": [f"{server.url}/get?token=SECRET{n}" for n in "12"]}).items
    assert len({item.path for item in items}) == 2
    assert "SECRET" not in repr(items)
