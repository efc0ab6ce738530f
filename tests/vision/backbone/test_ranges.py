import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

from sidelight.vision.backbone.ranges import OnlyWhole, fetch_tensors

TENSORS = {
    "text.a": np.arange(50_000, dtype="f4"),
    "vision.a": np.arange(6, dtype="f4").reshape(2, 3),
    "vision.b": np.ones(4, "f2"),
}


@pytest.fixture
def served():
    """The URL of a weights file, and the sizes of the replies. At /whole, ranges are ignored."""
    content, sent = save(TENSORS), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            whole = self.path.endswith("whole")
            body = content if whole else content[start : last + 1]
            sent.append(len(body))
            self.send_response(200 if whole else 206)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", sent
        server.shutdown()


def test_only_the_missing_tensors_that_are_wanted_are_downloaded(served, tmp_path):
    url, sent = served
    paths = fetch_tensors(url, "vision", tmp_path, print)
    assert set(paths) == {"vision.a", "vision.b"}
    assert sum(sent) < 1000
    sent.clear()
    paths["vision.a"].unlink()
    for name, path in fetch_tensors(url, "vision", tmp_path, print).items():
        np.testing.assert_array_equal(np.load(path), TENSORS[name])
    assert sent == [24]


def test_a_server_without_ranges_is_told_apart(served, tmp_path):
    with pytest.raises(OnlyWhole):
        fetch_tensors(served[0] + "whole", "vision", tmp_path, print)
