"""How many requests an image costs on object storage, counted by a local S3-compatible server.

    python -m benchmarks.object_storage [--images N]

The images and the cache are both in the bucket. It needs moto and s3fs.
"""

import argparse
import io
import logging
import os
import threading

import fsspec
import numpy as np
from moto.server import DomainDispatcherApplication, create_backend_app
from PIL import Image
from werkzeug.serving import make_server

import sidelight


def serve(requests):
    """Start a server on loopback that lists its requests, and point s3fs at it."""
    application = DomainDispatcherApplication(create_backend_app)

    def counting(environment, respond):
        requests.append(environment["REQUEST_METHOD"])
        return application(environment, respond)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, counting, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ.update(AWS_EC2_METADATA_DISABLED="true", no_proxy="127.0.0.1")
    endpoint = f"http://127.0.0.1:{server.port}"
    fsspec.config.conf["s3"] = {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}


def noise(rng, kind):
    Image.fromarray(rng.integers(0, 256, (48, 48, 3), np.uint8)).save(file := io.BytesIO(), kind)
    return file.getvalue()


def main(count):
    requests, rng = [], np.random.default_rng(0)
    serve(requests)
    files = fsspec.filesystem("s3")
    files.mkdir("bucket")
    print("| Source | First `index` | Later `index` |\n|---|---|---|")
    for kind in ("JPEG", "PNG"):
        paths = [f"s3://bucket/{kind}/{number}.{kind.lower()}" for number in range(count)]
        files.pipe({path: noise(rng, kind) for path in paths})
        for name, source in {"folder": f"s3://bucket/{kind}", "table": {"path": paths}}.items():
            costs = []
            for _ in range(2):
                requests.clear()
                sidelight.index(source, cues="classic", cache=f"s3://bucket/cache-{kind}-{name}")
                costs.append(f"{len(requests) / count:.2f}")
            print(f"| A {name} of {kind} files | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=200, dest="count")
    main(**vars(parser.parse_args()))
