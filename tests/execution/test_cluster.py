"""A real scheduler, two worker processes and an S3-compatible server, all on loopback."""

import hashlib
import io
import operator
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import fsspec
import numpy as np
import pytest
from PIL import Image
from polars.testing import assert_frame_equal

import sidelight
from sidelight.exceptions import InputError
from sidelight.execution import cluster as cluster_module
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import extract, open_collection
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings
from sidelight.workflows.indexing import cache_usage, index, prune_cache

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
IMPORTED_FROM = [str(Path(__file__).parents[2]), str(Path(sidelight.__file__).parents[1])]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def s3_endpoint():
    """Points this process and its children at a local port, with dummy credentials."""
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "FSSPEC_S3_ENDPOINT_URL": url,
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": url})
        yield url


@pytest.fixture(scope="module")
def s3_server(s3_endpoint):
    pytest.importorskip("s3fs")
    port = int(s3_endpoint.rpartition(":")[2])
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    yield
    server.stop()


@pytest.fixture
def bucket(s3_server):
    files = fsspec.filesystem("s3", skip_instance_cache=True)
    files.mkdir("bucket")
    yield files
    files.rm("bucket", recursive=True)


class Cluster:
    def __init__(self, stack, folder, workers=2):
        self.stack, self.folder, port = stack, folder, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self.start("scheduler", "--port", str(port))
        self.workers = [self.start_worker() for _ in range(workers)]
        client = distributed.Client(self.address, timeout=120, set_as_default=False)
        self.client = stack.enter_context(client)
        self.client.wait_for_workers(workers, timeout=120)

    def start_worker(self):
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", str(self.folder)]
        return self.start("worker", self.address, *options)

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(IMPORTED_FROM)},
            stderr=subprocess.DEVNULL,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def running(s3_endpoint, tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("dask"))


@pytest.fixture
def cluster(running):
    running.workers = [w if w.poll() is None else running.start_worker() for w in running.workers]
    running.client.wait_for_workers(2, timeout=120)
    return running


def noise(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (40, 48, 3), np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def save_photos(folder, count):
    folder.mkdir()
    for seed in range(count):
        (folder / f"{seed:03}.png").write_bytes(noise(seed))
    return folder


def describe(source, **options):
    runtime = Runtime(**options)
    describer = Describer(VisionSettings.parse("classic"))
    return extract(open_collection(source, runtime).items, describer, runtime)


def assert_same_features(found, expected):
    assert found.digests == expected.digests
    np.testing.assert_equal(list(found.records()), list(expected.records()))


def cached_images(cache):
    return sum(part["images"] for part in cache_usage(cache)["sets"])


def where(shared, row):
    return os.getpid(), id(shared), shared["rows"][row].sum()


def test_shared_arrays_do_not_travel_with_each_task(cluster):
    rows = np.arange(6000.0).reshape(60, 100)
    results = list(parallel_map(where, range(60), Runtime(cluster=cluster.client), {"rows": rows}))
    assert [total for *_, total in results] == rows.sum(axis=1).tolist()
    copies = {(process, copy) for process, copy, _ in results}
    assert len(copies) <= 8  # one a worker, and another if Dask drops it from an idle worker
    assert {process for process, _ in copies} <= {worker.pid for worker in cluster.workers}
    assert cluster.client.status == "running"


def test_values_that_look_like_tasks_are_left_alone(cluster):
    values = [(len, "ab"), ["x"], {"a": (abs, -1)}]
    runtime = Runtime(cluster=cluster.address)
    assert list(parallel_map(repr, values, runtime)) == [repr(value) for value in values]


def test_a_workers_error_is_raised_here(cluster):
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(operator.truediv, [1, 0], Runtime(cluster=cluster.address), shared=1))


def test_a_cache_that_the_workers_cannot_see_is_an_error(cluster, tmp_path):
    with pytest.raises(InputError, match="do not share the cache"):
        describe(save_photos(tmp_path / "photos", 2), cluster=cluster.address, cache="memory://a")


def test_sources_that_the_workers_cannot_see_are_an_error(cluster, tmp_path):
    fsspec.filesystem("memory").pipe({f"/only-here/{seed}.png": noise(seed) for seed in range(2)})
    with pytest.raises(InputError, match="a worker cannot read"):
        describe("memory://only-here", cluster=cluster.address, cache=tmp_path)


def test_another_version_on_the_workers_is_an_error(cluster, monkeypatch):
    monkeypatch.setattr("sidelight.__version__", "0.0.0")
    with pytest.raises(InputError, match="same version"):
        list(parallel_map(abs, [1], Runtime(cluster=cluster.address)))


def test_a_scheduler_lost_midway_is_named(tmp_path):
    with ExitStack() as stack, pytest.raises(InputError, match="scheduler was lost"):
        doomed = Cluster(stack, tmp_path, workers=1)
        for _ in parallel_map(time.sleep, [0.05] * 100, Runtime(cluster=doomed.address)):
            doomed.scheduler.kill()


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed, pytest.raises(InputError, match="cannot reach"):
        closed.bind(("127.0.0.1", 0))
        list(parallel_map(abs, [1], Runtime(cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}")))


def test_sources_and_cache_in_object_storage(cluster, bucket, tmp_path):
    photos = save_photos(tmp_path / "photos", 6)
    bucket.pipe({f"bucket/photos/{path.name}": path.read_bytes() for path in photos.iterdir()})
    remote = {"cache": "s3://bucket/cache", "cluster": cluster.address}
    assert index("s3://bucket/photos", cues="classic", **remote)["computed"] == 6

    warm = describe("s3://bucket/photos", cache="s3://bucket/cache")
    assert warm.computed == 0
    assert_same_features(warm, describe(photos, cache=tmp_path / "cache"))

    bucket.pipe("bucket/photos/000.png", noise(99))
    assert index("s3://bucket/photos", cues="classic", **remote)["computed"] == 1
    assert cached_images("s3://bucket/cache") == 7
    assert prune_cache("s3://bucket/cache", max_size=0)["images"] == 7
    with pytest.raises(InputError, match="s3://mistyped"):
        index(photos, cues="classic", cache="s3://mistyped")
    bucket.invalidate_cache()
    assert bucket.find("bucket") == [f"bucket/photos/{seed:03}.png" for seed in range(6)]


def test_object_storage_is_asked_little(bucket, caplog):
    def requests_of(run):
        caplog.clear()
        with caplog.at_level("DEBUG", "s3fs"):
            result = run()
        return result, sum(message.startswith("CALL:") for message in caplog.messages)

    def stacked():
        found = describe("s3://bucket/many", cache="s3://bucket/many-cache")
        return found.computed, len(found.stack("cue.edges"))

    bucket.pipe({f"bucket/many/{seed}.png": noise(seed) for seed in range(60)})
    (cold, first), (warm, later) = requests_of(stacked), requests_of(stacked)
    assert (cold, warm) == ((60, 60), (0, 60))
    assert 60 < first <= 3 * 60 and later < 30


def test_a_file_replaced_after_the_listing_is_not_noted_under_its_old_tag(bucket, tmp_path):
    def digest(replaced_by=None):
        bucket.pipe("bucket/one/a.jpg", noise(0))
        items = open_collection("s3://bucket/one", runtime).items
        if replaced_by:
            bucket.pipe("bucket/one/a.jpg", replaced_by)
        return extract(items, Describer(VisionSettings.parse("aspect")), runtime).digests

    runtime = Runtime(cache=tmp_path)
    assert digest(replaced_by=noise(1)) == [hashlib.sha256(noise(1)).hexdigest()]
    assert digest() == [hashlib.sha256(noise(0)).hexdigest()]


def test_a_worker_killed_midway_loses_nothing(cluster, tmp_path):
    photos = save_photos(tmp_path / "photos", 200)
    cached_at_the_kill = []

    def kill_a_worker(stage, done, total):
        if stage == "Describing images" and done and not cached_at_the_kill:
            cluster.workers[0].kill()
            cluster.workers[0].wait()
            cached_at_the_kill.append(cached_images(tmp_path / "a"))

    found = describe(photos, cluster=cluster.address, cache=tmp_path / "a", progress=kill_a_worker)
    assert 0 < cached_at_the_kill[0] < 200
    assert describe(photos, cache=tmp_path / "a").computed == 0
    assert_same_features(found, describe(photos, cache=tmp_path / "b"))


@pytest.mark.parametrize("searched", [50, 40])
def test_a_diff_on_the_cluster_equals_the_local_one(cluster, tmp_path, monkeypatch, searched):
    monkeypatch.setattr("sidelight.features.dataset.MOST_SEARCHED", searched)
    monkeypatch.setattr("sidelight.features.streaming._IMAGES_A_TASK", 16)
    for group, seeds in {"marked": range(25), "clean": range(25, 50)}.items():
        (tmp_path / "photos" / group).mkdir(parents=True)
        for seed in seeds:
            image = Image.open(io.BytesIO(noise(seed))).resize((96, 80))
            if group == "marked":
                image.paste("red", (seed * 3, seed * 2, seed * 3 + 16, seed * 2 + 16))
            image.save(tmp_path / "photos" / group / f"{seed}.png")
    diff = partial(sidelight.diff, tmp_path / "photos", cues="histogram,edges")
    local = diff(cache=tmp_path / "a")
    # The workers have their own copy of this function.
    monkeypatch.setattr("sidelight.features.streaming.detect", None)
    spread = diff(cache=tmp_path / "b", cluster=cluster.client)
    assert local.findings
    assert spread.summary() == local.summary()
    assert_frame_equal(spread.matches, local.matches, rel_tol=1e-4, abs_tol=1e-4)
