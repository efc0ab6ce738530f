import os
import time
from pathlib import Path

import numpy as np
import pytest

from sidelight.exceptions import InputError
from sidelight.store import pruning, record_store, records
from sidelight.store.cache import Cache
from sidelight.store.storage import DAY

RECORD = {
    "scalar": np.float32(3),
    "empty": np.zeros((0, 4), np.int16),
    "odd": np.arange(5, dtype=np.int8),
    "strided": np.arange(12, dtype=np.float16).reshape(3, 4).T,
    "mask": np.array([True, False]),
}
A, B, C = (letter * 64 for letter in "abc")


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


def save(store, digest, record=RECORD, conversions=()):
    with store.saving():
        store.write(digest, record, conversions)


def read(store, digests, names):
    return dict(pair for batch in store.read_many(digests, names) for pair in batch.records())


def random_records(count):
    rng = np.random.default_rng(0)
    return {
        rng.bytes(32).hex(): {
            "picture": rng.integers(0, 256, (30, 20, 5), np.uint8),
            "ragged": rng.random(number % 7),
            "wide": rng.random(3000),
            "narrow": np.int16(number),
            **({"rare": np.ones(2)} if number % 5 == 0 else {}),
        }
        for number in range(count)
    }


@pytest.mark.parametrize("scheme", ["", "file://", "local://", "memory://"])
def test_a_record_comes_back_as_it_was_and_can_be_pruned(tmp_path, scheme):
    cache = Cache(f"{scheme}{tmp_path}")
    assert cache.store("one").read(A) is None
    save(cache.store("one"), A, RECORD, ["rotated"])
    store = cache.store("one")
    record = store.read(A)
    assert list(record) == list(RECORD)
    for name, array in record.items():
        np.testing.assert_array_equal(array, RECORD[name], strict=True)
        assert array.flags.aligned and array.flags.writeable
    assert store.conversions([B, A, A[:-1] + "0"]) == [None, ("rotated",), None]
    assert cache.store("another").read(A) is None
    assert pruning.prune(cache, days=1).images == 0
    assert pruning.prune(cache, size=0).images == 1
    assert store.read(A) is None


@pytest.mark.parametrize("names", [None, ["narrow"], ["rare", "picture", "absent"]])
def test_any_rows_and_arrays_are_read_across_shards(cache, monkeypatch, names):
    monkeypatch.setattr(record_store, "SHARD_ROWS", 17)
    written, store = random_records(40), cache.store("one")
    with store.saving():
        for digest, record in written.items():
            store.write(digest, record)
    asked = [*np.random.default_rng(1).choice(list(written), 30), A]
    found = read(cache.store("one"), asked, names)
    assert sorted(found) == list(range(30))
    for position, record in found.items():
        whole = written[asked[position]]
        np.testing.assert_equal(record, {k: whole[k] for k in whole if not names or k in names})


def test_one_array_is_read_without_the_others(cache, tmp_path):
    written, store = random_records(20), cache.store("one")
    with store.saving():
        for digest, record in written.items():
            store.write(digest, record)
    (path,) = tmp_path.rglob("*.shard")
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1  # in one row of "wide"
    path.write_bytes(data)
    assert len(read(store, list(written), ["picture", "narrow", "ragged"])) == 20
    assert len(read(store, list(written), ["wide"])) == 19


def test_objects_are_never_stored(cache):
    with pytest.raises(TypeError, match="only numbers"):
        cache.store("one").write(A, {"bad": np.array([{}])})


def test_damage_anywhere_reads_as_absent(cache, tmp_path):
    save(cache.store("one"), A)
    cache.put("key", b"value")
    assert cache.get("key") == b"value"
    for pattern, attempt in [
        ("*.shard", lambda: cache.store("one").read(A)),
        ("*.note", lambda: cache.get("key")),
    ]:
        (path,) = tmp_path.rglob(pattern)
        whole = path.read_bytes()
        for at in range(len(whole)):
            flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
            for damaged in (whole[:at], bytes(at), flipped):
                path.write_bytes(damaged)
                assert attempt() is None


def test_notes_on_files_share_a_shard(cache, tmp_path):
    with cache.file_notes() as notes:
        for number in range(50):
            notes.put(f"file {number}", b"x" * number)
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1
    with cache.file_notes() as notes:
        assert [notes.get(f"file {number}") for number in (7, 49, 50)] == [
            b"x" * 7,
            b"x" * 49,
            None,
        ]
    assert pruning.prune(cache, size=0).images == 0
    assert not list(tmp_path.rglob("*.shard"))


def test_a_file_is_not_a_cache(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="needs a folder"):
        Cache(tmp_path / "file")


def test_an_unknown_protocol_is_named():
    with pytest.raises(InputError, match="nonesuch"):
        Cache("nonesuch://bucket")


def test_pruning_goes_by_last_use(cache, tmp_path):
    def left():
        found = cache.store("one").index.shards
        return {shard.keys.tobytes().hex() for shard in found}

    for digest, days in [(A, 30), (B, 20), (C, 10)]:
        save(cache.store("one"), digest)
        age(max(tmp_path.rglob("*.shard")), days)
    cache.store("one").conversions([A])
    (usage,) = pruning.measure(cache).values()
    assert usage.images == 3

    assert pruning.prune(cache, days=15).images == 1
    assert left() == {A, C}
    assert pruning.prune(cache, size=usage.size / 2).images == 1
    assert left() == {A}


def test_an_earlier_layout_is_not_read_but_is_pruned(cache, tmp_path):
    store = cache.store("one")
    old = tmp_path / store.folder.replace("features-2", "features-1") / "aa" / f"{A}.record"
    old.parent.mkdir(parents=True)
    old.write_bytes(records.pack(RECORD))
    assert store.read(A) is None
    assert pruning.measure(cache)[None].size == old.stat().st_size
    assert pruning.prune(cache, size=0).images == 1
    assert not old.exists()


def test_pruning_touches_only_the_caches_own_files(tmp_path, monkeypatch):
    cache, elsewhere = Cache(tmp_path / "cache"), Cache(tmp_path / "elsewhere")
    save(cache.store("one"), A)
    save(elsewhere.store("two"), B)
    (own,), (linked,) = (
        list((tmp_path / name).rglob("*.shard")) for name in ("cache", "elsewhere")
    )
    (own.parents[1] / linked.parent.name).symlink_to(linked.parent)
    strangers = [folder / name for folder in own.parents[:3] for name in ("photo.jpg", "a.shard")]
    for path in strangers:
        path.write_text("x")

    monkeypatch.setattr(Path, "replace", lambda *_: None)  # as if killed before each rename
    save(cache.store("one"), B)
    cache.put("key", b"value")
    for abandoned in tmp_path.rglob("*.partial"):
        age(abandoned, 1)
    save(cache.store("one"), C)
    in_progress = max(own.parent.glob("*.partial"))

    pruning.prune(cache, size=0)
    assert {p for p in tmp_path.rglob("*") if p.is_file()} == {*strangers, in_progress, linked}
