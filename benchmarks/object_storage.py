"""How many requests an image costs on object storage, counted by a local S3-compatible server.

    python -m benchmarks.object_storage [--images N]

The images and the cache are both in the bucket. It needs moto and s3fs.
"""

import argparse
import io
import logging
import os
import tempfile
import threading
import zipfile
from pathlib import Path

import fsspec
from moto.server import DomainDispatcherApplication, create_backend_app
from PIL import Image
from werkzeug.serving import make_server

import sidelight
from sidelight.workflows.demo.planting import draw_collection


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


def pictures(count, kind):
    """Drawn landscapes by name. Half of one group has a logo, which a `diff` seeks in them all."""
    with tempfile.TemporaryDirectory() as folder:
        names = draw_collection(Path(folder), {"a": {"logo": 0.5}, "b": {}}, images=count // 2)
        for name in names:
            Image.open(Path(folder, name)).save(file := io.BytesIO(), kind)
            yield Path(name).with_suffix(f".{kind.lower()}").as_posix(), file.getvalue()


def zipped(contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return file.getvalue()


def main(count):
    requests = []
    serve(requests)
    files = fsspec.filesystem("s3")
    files.mkdir("bucket")
    print("| Source | First `index` | Later `index` | First `diff` |\n|---|---|---|---|")
    for kind in ("JPEG", "PNG"):
        contents, folder = dict(pictures(count, kind)), f"s3://bucket/{kind}"
        files.pipe({f"{folder}/{name}": content for name, content in contents.items()})
        files.pipe(f"{folder}.zip", zipped(contents))
        table = {"path": [f"{folder}/{n}" for n in contents], "group": [n[0] for n in contents]}
        for name, source in {"folder": folder, "table": table, "zip": f"{folder}.zip"}.items():
            costs = []
            for run in (sidelight.index, sidelight.index, sidelight.diff):
                requests.clear()
                run(
                    source,
                    cues="classic",
                    cache=f"s3://bucket/{run.__name__}-{kind}-{name}",
                    jobs=1,
                )
                costs.append(f"{len(requests) / count:.2f}")
            print(f"| A {name} of {kind} files | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=200, dest="count")
    main(**vars(parser.parse_args()))
