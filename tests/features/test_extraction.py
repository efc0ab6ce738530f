import errno
import os
import pickle
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sidelight.collection import Item, digests, read_picture
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.runtime import Runtime
from sidelight.features import cached as features
from sidelight.features import extraction
from sidelight.features.extraction import extract
from sidelight.store import record_store, storage
from sidelight.store.stack import LazyStack
from sidelight.vision.describe import Describer
from sidelight.vision.settings import VisionSettings

LEVELS = list(range(0, 120, 10))


class Level:
    """Notes the grey level of each picture that it is given."""

    size = 64

    def __init__(self, key="level"):
        self.key = key
        self.seen = []

    def __call__(self, picture):
        level = picture.pixels[0, 0, 0]
        self.seen.append(level)
        return {"level": level, "corner": picture.pixels[:8, :8], "ragged": np.zeros(level)}


def paint(path, level, side=40):
    Image.new("RGB", (side, side), (level,) * 3).save(path)
    return Item(str(path))


@pytest.fixture
def items(tmp_path):
    (tmp_path / "images").mkdir()
    return [paint(tmp_path / f"images/{level:03}.png", level) for level in LEVELS]


@pytest.fixture
def runtime(tmp_path):
    return Runtime(jobs=1, cache=tmp_path / "cache")


def levels(items, runtime):
    return extract(items, Level(), runtime).stack("level").tolist()


def test_only_new_content_is_computed(items, runtime, tmp_path):
    assert extract(items, Level(), Runtime(jobs=3, cache=runtime.cache)).computed == len(items)
    paint(items[0].path, 201)
    moved = Item(str(Path(items[1].path).rename(tmp_path / "moved.png")))
    twins = [paint(tmp_path / f"{name}.png", 202) for name in "ab"]
    extractor = Level()
    found = extract([items[0], moved, *items[2:], *twins], extractor, runtime)
    assert extractor.seen == [201, 202]
    assert found.stack("level").tolist() == [201, *LEVELS[1:], 202, 202]
    assert extract(items[2:], Level("other settings"), runtime).computed == len(items) - 2


def test_a_large_file_is_hashed_once_yet_a_disguised_change_is_seen(runtime, tmp_path, monkeypatch):
    hashed, hash_it = [], digests.stream_digest
    monkeypatch.setattr(digests, "stream_digest", lambda i: hashed.append(i) or hash_it(i))
    item = paint(tmp_path / "large.bmp", 5, side=400)
    levels([item], runtime)
    assert not list(runtime.cache.glob("file-notes*/*")), "a file written just now may still change"

    monkeypatch.setattr(digests, "_SETTLED", -1)
    first = extract([item], Level(), runtime).digests
    hashed.clear()
    assert extract([item], Level(), runtime).digests == first
    assert not hashed

    before = Path(item.path).stat()
    while Path(item.path).stat().st_ctime_ns == before.st_ctime_ns:
        with Path(item.path).open("r+b") as file:
            file.seek(before.st_size // 2)
            file.write(b"\xff")
        os.utime(item.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert extract([item], Level(), runtime).digests != first


def test_a_file_that_changes_midway_poisons_nothing(items, runtime, tmp_path, monkeypatch):
    twin = Item(str(shutil.copy(items[0].path, tmp_path / "twin.png")))

    def change_then_decode(item, size):
        paint(items[0].path, 99)
        return read_picture(item, size)

    monkeypatch.setattr(features, "read_picture", change_then_decode)
    found = extract([items[0], twin], Level(), runtime)
    assert "changed" in found.skipped[0]["reason"]
    assert found.items == [twin]
    assert found.stack("level").tolist() == [0]


def test_unreadable_files_are_skipped_and_listed(items, runtime):
    for item in items[1:3]:
        Path(item.path).write_text("not an image")
    Path(items[4].path).unlink()
    found = extract(items[:6], Level(), runtime)
    assert found.kept.tolist() == [0, 3, 5]
    assert found.skipped_at.tolist() == [1, 2, 4]
    assert [skip["path"] for skip in found.skipped] == [items[i].path for i in (1, 2, 4)]
    assert all(skip["reason"] for skip in found.skipped)


@pytest.mark.parametrize("fault", [ValueError, OSError, MemoryError, InputError])
def test_a_fault_is_not_mistaken_for_an_unreadable_file(items, runtime, fault):
    class Faulty(Level):
        def __call__(self, picture):
            raise fault("not the image's fault")

    with pytest.raises(fault, match="not the image's fault"):
        extract(items, Faulty(), runtime)


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(record_store, "SHARD_ROWS", 2)


def shards(runtime):
    return sorted(runtime.cache.rglob("*.shard"))


def test_damaged_or_pruned_entries_are_computed_again(items, runtime, small_shards):
    extract(items, Level(), runtime)
    first, second, third, fourth, *_ = shards(runtime)
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:-3])
    fourth.write_bytes(fourth.read_bytes()[:-3] + b"bad")
    extractor = Level()
    found = extract(items, extractor, runtime)
    assert found.computed == 4
    third.unlink()
    assert found.stack("level").tolist() == LEVELS
    assert [record["level"] for record in found.records()] == LEVELS
    assert sorted(extractor.seen) == [0, 10, 20, 30, 40, 50, 70]

    later = Level()
    assert len(list(extract(items, later, runtime).records())) == len(items)
    assert not later.seen


def test_a_full_disk_is_named_and_the_next_run_resumes(items, runtime, monkeypatch, small_shards):
    def write_three(path, *args, write=storage.write_file, **kwargs):
        if len(shards(runtime)) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *args, **kwargs)

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space.*prune"):
        patch.setattr(storage, "write_file", write_three)
        extract(items, Level(), runtime)
    assert extract(items, Level(), runtime).computed == len(items) - 6


def test_what_was_computed_before_a_fault_is_kept(items, runtime):
    class Faulty(Level):
        def __call__(self, picture):
            if len(self.seen) == 5:
                raise MemoryError
            return super().__call__(picture)

    with pytest.raises(MemoryError):
        extract(items, Faulty(), runtime)
    assert extract(items, Level(), runtime).computed == len(items) - 5


def test_a_run_uses_what_another_finishes_meanwhile(items, runtime, monkeypatch):
    class Overtaken(Level):
        def __call__(self, picture):
            extract(items[1:], Level(), runtime)
            return super().__call__(picture)

    monkeypatch.setattr(record_store, "SHARD_SECONDS", 0)
    found = extract(items, Overtaken(), runtime)
    assert found.computed == 1
    assert found.stack("level").tolist() == LEVELS


def test_many_small_runs_are_merged_under_a_reader(items, runtime, monkeypatch):
    monkeypatch.setattr(record_store, "_MOST_SMALL", 3)
    extractor = Level()
    early = extract(items[:1], extractor, runtime)
    for item in items[1:]:
        extract([item], Level(), runtime)
    assert len(shards(runtime)) <= 3
    assert early.stack("level").tolist() == extractor.seen == LEVELS[:1]
    assert extract(items, Level(), runtime).computed == 0
    assert levels(items, runtime) == LEVELS


def test_a_warm_run_opens_each_shard_and_not_each_record(items, runtime, monkeypatch):
    extract(items, Level(), runtime)
    opened, open_it = [], storage.Folder._open
    monkeypatch.setattr(storage.Folder, "_open", lambda *args: opened.append(1) or open_it(*args))
    found = extract(items, Level(), runtime)
    stacks = found.stacks(["corner", "level"])
    assert stacks["corner"][:, 0, 0, 0].tolist() == stacks["level"].tolist() == LEVELS
    assert len(opened) == 3  # the header, the first row, and the columns
    with pytest.raises(ValueError, match="varies"):
        found.stack("ragged")
    assert found.record(2)["ragged"].shape == (20,)
    assert list(found.record(2, ["ragged"])) == ["ragged"]


@pytest.mark.parametrize("scheme", ["", "memory://"])
def test_large_stacks_stay_out_of_memory(items, tmp_path, monkeypatch, scheme, small_shards):
    monkeypatch.setattr(features, "STACK_MEMORY", 1000)
    found = extract(items, Level(), Runtime(cache=f"{scheme}{tmp_path}/cache"))
    stacks = found.take(np.arange(len(items))[::-1]).stacks(["level", "corner"])
    assert isinstance(stacks["level"], np.ndarray) and isinstance(stacks["corner"], LazyStack)
    assert stacks["corner"][:, 0, 0, 0].tolist() == LEVELS[::-1]
    assert stacks["corner"][[7, 0, 7]][:, 0, 0, 0].tolist() == [40, 110, 40]


def test_a_part_travels_with_its_own_shards_alone(items, runtime, monkeypatch, small_shards):
    found = extract(items, Level(), runtime)
    sent = pickle.dumps(found.take([3, 2]))
    assert sum(shard.name.encode() in sent for shard in shards(runtime)) == 1
    monkeypatch.delattr(storage.Folder, "walk")
    assert pickle.loads(sent).stack("level").tolist() == [30, 20]


def test_take_picks_by_position_or_mask(items, runtime):
    found = extract(items, Level(), runtime)
    taken = found.take(found.stack("level") > 50).take([2, 0])
    assert taken.stack("level").tolist() == [80, 60]
    assert taken.kept.tolist() == [8, 6]
    assert len(found.take([])) == 0


def test_a_missing_device_is_an_error_on_a_warm_cache_too(items, runtime):
    extract(items, Level(), runtime)
    with pytest.raises(InputError, match="cuda:99"):
        extract(items, Level(), Runtime(cache=runtime.cache, device="cuda:99"))


UNGUARDED_SCRIPT = """
import os, signal, sys
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import extract, open_collection
from sidelight.store import record_store

class Level:
    key, size = "level", 64
    def __call__(self, picture):
        return {"level": picture.pixels[0, 0, 0]}

def progress(stage, done, total):
    if stage == "Describing images" and done == 2 and int(sys.argv[3]):
        os.kill(os.getpid(), int(sys.argv[3]))

record_store.SHARD_ROWS = int(sys.argv[4])
signal.signal(signal.SIGINT, signal.default_int_handler)
runtime = Runtime(jobs=2, cache=sys.argv[2], progress=progress)
items = open_collection(sys.argv[1], runtime).items
print(extract(items, Level(), runtime).stack("level").tolist())
"""


def start_script(tmp_path, signal_number=0, shard_rows=1):
    script = tmp_path / "script.py"
    if not script.exists():
        script.write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, script, tmp_path / "images", tmp_path / "cache", str(signal_number)]
    command.append(str(shard_rows))
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "shard_rows"), [("SIGINT", 100), ("SIGKILL", 1)])
def test_a_stopped_run_is_resumed(items, runtime, tmp_path, name, shard_rows):
    with start_script(tmp_path, getattr(signal, name).value, shard_rows) as process:
        assert process.wait(120) == -getattr(signal, name)
    found = extract(items, Level(), runtime)
    assert found.computed <= len(items) - 2
    assert found.stack("level").tolist() == LEVELS


def test_unguarded_scripts_share_a_cache(items, runtime, tmp_path):
    for process in [start_script(tmp_path) for _ in range(2)]:
        assert process.communicate(timeout=120)[0].strip() == str(LEVELS)
    assert extract(items, Level(), runtime).computed == 0


def test_a_file_replaced_after_its_features_is_not_pictured(items, runtime):
    first, second = extract(items[:2], Level(), runtime).items
    paint(first.path, 99)
    assert read_picture(second, 16).pixels.max() == LEVELS[1]
    with pytest.raises(UnreadableError, match="changed"):
        read_picture(first, 16)


def test_another_decoder_does_not_share_features(items, runtime, monkeypatch):
    extract(items, Level(), runtime)
    monkeypatch.setattr(extraction, "DECODER", "another")
    assert extract(items, Level(), runtime).computed == len(items)


def test_a_picture_that_cannot_be_described_spoils_no_other_of_its_task(
    items, runtime, monkeypatch
):
    class Light(Level):
        is_light = True

        def __call__(self, picture):
            if picture.pixels[0, 0, 0] == LEVELS[1]:
                raise UnreadableError("nothing is left of it")
            return super().__call__(picture)

        def many(self, pictures):
            return [self(picture) for picture in pictures]

    monkeypatch.setattr(extraction, "_TASKS_A_THREAD", 1)
    features = extract(items, Light(), runtime)
    assert features.skipped == [{"path": items[1].path, "reason": "nothing is left of it"}]
    assert features.stack("level").tolist() == LEVELS[:1] + LEVELS[2:]


def test_other_processes_give_the_same_features(items, tmp_path, monkeypatch):
    def describe(name):
        runtime = Runtime(jobs=2, cache=tmp_path / name)
        return list(extract(items, Describer(VisionSettings.parse("classic")), runtime).records())

    expected, looks, look = describe("threads"), [], Describer.look
    monkeypatch.setattr(extraction, "_IMAGES_A_PROCESS", len(items))
    monkeypatch.setattr(Describer, "look", lambda *args: looks.append(1) or look(*args))
    np.testing.assert_equal(describe("processes"), expected)
    assert len(looks) < len(items)
