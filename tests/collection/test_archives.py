"""Archives and shards, which are read in place."""

import io
import json
import pickle
import tarfile
import zipfile
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from sidelight.collection import content_key, files, read_collection, read_picture
from sidelight.collection.annotations.objects import read_shapes
from sidelight.collection.sources import limits
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.runtime import Runtime


def png(level):
    Image.new("L", (16, 16), level).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def level(item):
    return int(read_picture(item, 16).pixels[0, 0, 0])


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
        return path
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


@pytest.mark.parametrize("name", ["x.zip", "x.tar", "x.tar.gz"])
def test_an_archive_is_a_folder(tmp_path, name):
    members = {"./top/b/2.png": png(2), "top/a/1.png": png(1), "../out.png": png(3)}
    members |= {"__MACOSX/top/._1.png": b"x", "top/t.csv": b"id,site\n1,p\n2,q\n"}
    collection = read_collection(pack(tmp_path / name, members))
    assert collection.grouping().names == ["a", "b"]
    assert collection.columns == {"site": ["p", "q"]}
    assert [level(pickle.loads(pickle.dumps(item))) for item in collection.items] == [1, 2]
    (tmp_path / "1.png").write_bytes(png(1))
    assert content_key(collection.items[0]) == content_key(
        read_collection(tmp_path / "1.png").items[0]
    )
    assert list(map(level, read_collection(tmp_path / name / "top/b").items)) == [2]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.png", name]


def test_a_changed_archive_is_read_again(tmp_path):
    for value in (1, 2):
        path = pack(tmp_path / "x.zip", {"pad": bytes(range(value * 9)), "1.png": png(value)})
        assert level(read_collection(path).items[0]) == value


@pytest.mark.parametrize("whole", [0, 10**6])
def test_an_archive_behind_a_url(tmp_path, monkeypatch, whole):
    monkeypatch.setattr(files, "_FETCHED_WHOLE", whole)
    data = pack(tmp_path / "x.zip", {"a/1.png": png(1), "b/2.png": png(2)}).read_bytes()
    fsspec.filesystem("memory").pipe_file(f"/{tmp_path.name}/x.zip", data)
    assert list(map(level, read_collection(f"memory://{tmp_path.name}/x.zip").items)) == [1, 2]


def test_webdataset_shards(tmp_path):
    for shard, name in enumerate(["train-000.tar", "train-001.tar", "test-000.tar"]):
        fields = json.dumps({"site": f"s{shard}", "exif": {}}).encode()
        pack(
            tmp_path / name, {"0.png": png(shard), "0.cls": b"%d\n" % (shard % 2), "0.json": fields}
        )
    collection = read_collection(tmp_path)
    assert list(map(level, collection.items)) == [2, 0, 1]
    assert collection.columns == {"label": ["0", "0", "1"], "site": ["s2", "s0", "s1"]}
    assert collection.grouping().key == "label"
    assert collection.grouping("split").codes.tolist() == [1, 0, 0]


def test_a_backup_beside_the_photos_is_not_read(tmp_path):
    for number in range(10):
        (tmp_path / f"{number}.png").write_bytes(png(number))
    (tmp_path / "backup.zip").write_bytes(b"not even an archive")
    assert len(read_collection(tmp_path)) == 10
    (tmp_path / "9.png").unlink()
    collection = read_collection(tmp_path)
    assert len(collection) == 9 and "backup.zip is damaged" in collection.notes[0]


def test_damage_is_named(tmp_path):
    members = {f"{number}.png": png(number) for number in range(3)}
    for name in ("x.zip", "x.tgz"):
        path = pack(tmp_path / name, members)
        path.write_bytes(path.read_bytes()[:-60])
        with pytest.raises(InputError, match=f"{name} is damaged, cut short"):
            read_collection(path)
    path = pack(tmp_path / "x.tar", members)
    path.write_bytes(path.read_bytes()[: 1024 + 520])
    collection = read_collection(path)
    assert "cut short" in collection.skipped[0]["reason"] and level(collection.items[0]) == 0


@pytest.mark.parametrize(
    ("name", "limit", "message"),
    [
        ("x.zip", "MAX_MEMBER_BYTES", "more than 50 times its size"),
        ("x.tgz", "MAX_MEMBER_BYTES", "more than 50 times its size"),
        ("x.tgz", "MAX_COMPRESSED_TAR_BYTES", "the limit for a compressed tar"),
        ("x.tar", "MAX_IMAGES", "more than 1 images"),
    ],
)
def test_limits(tmp_path, monkeypatch, name, limit, message):
    path = pack(tmp_path / name, {"1.png": png(1), "2.png": bytes(200_000)})
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=message):
        read_collection(path)


def test_a_member_past_the_limit_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MEMBER_BYTES", 1000)
    small, large = read_collection(
        pack(tmp_path / "x.tar", {"1.png": png(1), "2.png": bytes(2000)})
    ).items
    assert level(small) == 1
    with pytest.raises(UnreadableError, match="the limit for a file in an archive"):
        content_key(large)


def shard(path, rows, features, **options):
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.Table.from_pylist(rows).replace_schema_metadata(about), path, **options)


def test_parquet_shards_in_any_order(tmp_path):
    features = {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}
    for name, levels in (("test-0.parquet", range(50)), ("train-0.parquet", range(50, 250))):
        rows = [{"img": {"bytes": png(n), "path": None}, "label": n % 3 - 1} for n in levels]
        shard(tmp_path / name, rows, features, row_group_size=90)
    (tmp_path / "banner.png").write_bytes(png(0))
    collection = read_collection(tmp_path)
    assert [Path(skip["path"]).name for skip in collection.skipped] == ["banner.png"]
    assert collection.columns["label"][:3] == [None, "cat", "dog"]
    assert np.bincount(collection.grouping("split").codes).tolist() == [200, 50]
    order = np.random.default_rng(0).permutation(250).tolist()
    assert [level(collection.items[n]) for n in order] == order
    assert len(pickle.dumps(collection.items[0])) < 1000


def test_a_shard_is_not_held_in_memory(tmp_path):
    rng = np.random.default_rng(0)
    rows = [{"image": {"bytes": png(0) + rng.bytes(8000), "path": "a.png"}} for _ in range(4000)]
    shard(tmp_path / "x.parquet", rows, {}, write_batch_size=16, use_dictionary=False)
    before = pa.total_allocated_bytes()
    for item in read_collection(tmp_path / "x.parquet").items[::200]:
        content_key(item)
        assert pa.total_allocated_bytes() - before < Path(tmp_path / "x.parquet").stat().st_size / 3


def test_annotations_in_shards(tmp_path):
    image = {"bytes": png(9), "path": "a.png"}
    objects = {"bbox": [[0, 4, 8, 8]], "category": [1]}
    features = {"objects": {"feature": {"category": {"names": ["car", "bus"]}}}}
    shard(tmp_path / "boxes.parquet", [{"image": image, "objects": objects}], features)
    (item,) = read_collection(tmp_path / "boxes.parquet").items
    assert item.annotations.shapes == (("bus", 0, 4, 8, 12, 64),)
    rows = [{"image": image, "label": {"bytes": png(n), "path": None}} for n in (1, 2)]
    shard(tmp_path / "maps.parquet", rows, {})
    found, _ = read_shapes(read_collection(tmp_path / "maps.parquet").items, None, Runtime())
    assert [own.shapes[0].label for own in found] == ["class 1", "class 2"]
