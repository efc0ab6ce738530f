import os
import time

import numpy as np
import pytest

from sidelight.exceptions import InputError
from sidelight.store import pruning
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


@pytest.mark.parametrize("scheme", ["", "file://", "local://", "memory://"])
def test_a_record_comes_back_as_it_was_and_can_be_pruned(tmp_path, scheme):
    cache = Cache(f"{scheme}{tmp_path}")
    store = cache.store("one")
    assert store.read(A) is None and store.conversions(A) is None
    store.write(A, RECORD, ["rotated"])
    record = store.read(A)
    assert list(record) == list(RECORD)
    for name, array in record.items():
        np.testing.assert_array_equal(array, RECORD[name], strict=True)
        assert array.flags.aligned and array.flags.writeable
    assert store.conversions(A) == ("rotated",)
    assert cache.store("another").read(A) is None
    assert pruning.prune(cache, days=1).images == 0
    assert pruning.prune(cache, size=0).images == 1
    assert store.read(A) is None


def test_a_long_header_is_read(cache):
    cache.store("one").write(A, {f"array {i}": np.zeros(1) for i in range(500)}, ["CMYK"])
    assert cache.store("one").conversions(A) == ("CMYK",)


def test_objects_are_never_stored(cache):
    with pytest.raises(TypeError, match="only numbers"):
        cache.store("one").write(A, {"bad": np.array([{}])})


def test_damage_anywhere_reads_as_absent(cache, tmp_path):
    store = cache.store("one")
    store.write(A, RECORD)
    cache.put("key", b"value")
    assert cache.get("key") == b"value"
    for pattern, read in [
        ("*.record", lambda: store.read(A)),
        ("*.note", lambda: cache.get("key")),
    ]:
        (path,) = tmp_path.rglob(pattern)
        whole = path.read_bytes()
        for at in range(len(whole)):
            flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
            for damaged in (whole[:at], bytes(at), flipped):
                path.write_bytes(damaged)
                assert read() is None


def test_a_file_is_not_a_cache(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="needs a folder"):
        Cache(tmp_path / "file")


def test_an_unknown_protocol_is_named():
    with pytest.raises(InputError, match="nonesuch"):
        Cache("nonesuch://bucket")


def test_pruning_goes_by_last_use(cache, tmp_path):
    store = cache.store("one")
    for digest, days in [(A, 30), (B, 20), (C, 10)]:
        store.write(digest, RECORD)
        age(next(tmp_path.rglob(f"{digest}.record")), days)
    store.conversions(A)
    (usage,) = pruning.measure(cache).values()
    assert usage.images == 3

    assert pruning.prune(cache, days=15).images == 1
    assert {path.stem for path in tmp_path.rglob("*.record")} == {A, C}
    assert pruning.prune(cache, size=usage.size / 2).images == 1
    assert {path.stem for path in tmp_path.rglob("*.record")} == {A}


def test_pruning_touches_only_the_caches_own_files(tmp_path):
    cache, elsewhere = Cache(tmp_path / "cache"), Cache(tmp_path / "elsewhere")
    cache.store("one").write(A, RECORD)
    elsewhere.store("two").write(B, RECORD)
    (own,), (linked,) = (
        list((tmp_path / name).rglob("*.record")) for name in ("cache", "elsewhere")
    )
    (own.parents[2] / linked.parents[1].name).symlink_to(linked.parents[1])
    strangers = [folder / name for folder in own.parents[:4] for name in ("photo.jpg", "a.record")]
    in_progress, abandoned = (own.with_name(f".{A[:48]}.{d * 12}.partial") for d in "01")
    for path in (*strangers, in_progress, abandoned):
        path.write_text("x")
    age(abandoned, 1)

    pruning.prune(cache, size=0)
    assert {p for p in tmp_path.rglob("*") if p.is_file()} == {*strangers, in_progress, linked}
