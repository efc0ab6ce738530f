import os
import pickle
import sys
from pathlib import Path

import fsspec
import numpy as np
import pytest

from sidelight.collection import content_key, read_collection, read_picture
from sidelight.collection.sources import limits
from sidelight.exceptions import InputError, UnreadableError


@pytest.fixture
def tree(tmp_path):
    """Empty files, which is enough: listing a folder opens none."""

    def tree(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return tree


def labels(collection, key=None):
    grouping = collection.grouping(key)
    return [[*grouping.names, None][code] for code in grouping.codes]


def test_subfolders_are_the_groups_and_clutter_is_ignored(tree):
    clutter = ["a/._x.jpg", "a/.y.jpg", ".git/z.jpg", "__MACOSX/a/x.jpg", "a/Thumbs.db", "a/x.txt"]
    collection = read_collection(tree("a/x.JPG", "b/x.JPG", "b/y.HeIc", "loose.png", *clutter))
    assert labels(collection) == [None, "a", "b", "b"]
    assert collection.skipped == []


def test_any_level_can_be_the_key(tree):
    collection = read_collection(tree("test/cat/1.jpg", "train/cat/1.jpg", "train/dog/old/1.jpg"))
    assert (
        labels(collection, "folder") == labels(collection, "folder1") == ["test", "train", "train"]
    )
    assert labels(collection, "folder2") == ["cat", "cat", "dog"]
    assert labels(collection, "folder3") == [None, None, "old"]
    assert labels(collection, "parent") == ["cat", "cat", "old"]
    assert labels(collection, ["folder", "folder2"])[1] == "train × cat"


def test_a_wrapping_folder_is_passed_over(tree):
    assert labels(read_collection(tree("images/a/1.jpg", "images/b/1.jpg"))) == ["a", "b"]


def test_several_sources_are_the_groups_and_keep_their_subfolders(tree):
    root = tree("train/cat/1.jpg", "train/dog/1.jpg", "prod/dog/1.jpg")
    collection = read_collection([root / "train", root / "prod"])
    assert collection.grouping().names == ["train", "prod"]
    assert labels(collection, "folder") == ["cat", "dog", "dog"]


def test_labels_are_alike_however_the_folders_are_given(tree):
    root = tree("a/cat/1.jpg", "a/dog/1.jpg", "b/cat/1.jpg", "b/dog/1.jpg")
    for source in (root / "a", [root / "b/cat", f"{root}/b/dog/"], sorted(root.glob("b/*/*"))):
        assert labels(read_collection(source)) == ["cat", "dog"]
    assert labels(read_collection(root / "b/dog")) == ["dog"]


def test_sources_with_one_name_are_told_apart(tree):
    root = tree("2023/images/1.jpg", "2024/images/1.jpg")
    old, new = root / "2023/images", root / "2024/images"
    assert labels(read_collection([old, new])) == ["2023/images", "2024/images"]
    assert labels(read_collection([old, old])) == ["images", "images (2)"]
    assert labels(read_collection({"x": [old, new], "y": new})) == ["x", "x", "y"]


def test_versions_are_ordered(tree):
    root = tree("v10/1.jpg", "v2/1.jpg", "v1/1.jpg")
    for source in (root, sorted(root.iterdir())):
        grouping = read_collection(source).grouping()
        assert (grouping.names, grouping.ordered) == (["v1", "v2", "v10"], True)


def test_odd_names_survive(tree):
    names = ["<b>é & 'x' [1]", "{a}*?%d #1"]
    collection = read_collection(tree(*(f"{name}/{name}.jpg" for name in names)))
    assert labels(collection) == names
    assert all(Path(item.path).exists() for item in collection.items)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_text_is_a_listed_fault(tree):
    (item,) = read_collection(tree(os.fsdecode(b"caf\xe9.jpg"))).items
    assert item.path.encode().endswith(b"caf\\xe9.jpg")
    assert "UTF-8" in item.fault


def test_links_are_followed_and_loops_end(tree):
    root = tree("data/a/1.jpg", "elsewhere/2.jpg", "sibling/3.jpg")
    links = {"a/up": "data", "a/above": ".", "b": "elsewhere", "self.jpg": "data/self.jpg"}
    for link, target in links.items():
        (root / "data" / link).symlink_to(root / target)
    collection = read_collection(root / "data")
    assert labels(collection) == [None, "a", "b"]
    assert "broken link" in collection.items[0].fault
    assert {Path(entry["path"]).name for entry in collection.skipped} == {"up", "above"}


def test_raw_files_are_faults_of_their_group(tree):
    collection = read_collection(tree("a/1.jpg", "b/1.CR2"))
    assert labels(collection) == ["a", "b"]
    with pytest.raises(UnreadableError, match="CR2 files are not read"):
        content_key(collection.items[1])


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone", "does not exist"), ("docs", "no images"), ("docs/a.xlsx", "not a readable workbook")],
)
def test_bad_sources(tree, name, message):
    with pytest.raises(InputError, match=message):
        read_collection(tree("docs/a.xlsx") / name)


def test_limit_on_images(tree, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGES", 2)
    with pytest.raises(InputError, match="more than 2 images"):
        read_collection(tree("1.jpg", "2.jpg", "3.jpg"))


def test_urls(save, paint, film, pan):
    system = fsspec.filesystem("memory")
    image, video = Path(save("x.png")).read_bytes(), Path(film("x.mp4", pan(8))).read_bytes()
    contents = {"a/[1].png": image, "a/.2.png": image, "b/1.mp4": video}
    contents["t.csv"] = b"path,site\na\\[1].png,x\n./b/1.mp4,y\na/gone.png,z\n"
    for name, content in contents.items():
        system.pipe_file(f"/bucket/{name}", content)
    try:
        folder, table = (
            read_collection("memory://bucket/"),
            read_collection("memory://bucket/t.csv"),
        )
        assert labels(folder) == ["a", "b"]
        assert table.items[:2] == folder.items
        assert table.items[2].fault
        still, frame = pickle.loads(pickle.dumps(folder.items))
        assert np.array_equal(read_picture(still, 96).pixels, paint())
        assert read_picture(frame, 48).pixels.shape == (32, 48, 3)
        assert content_key(still) != content_key(frame)
    finally:
        system.rm("/bucket", recursive=True)


def test_a_storage_fault_ends_the_run_rather_than_skipping_the_file(monkeypatch):
    system = fsspec.filesystem("memory")
    system.pipe_file("/flaky/1.png", b"x")
    (item,) = read_collection("memory://flaky").items
    system.rm("/flaky", recursive=True)

    def refuse(*args, **options):
        raise PermissionError("token expired")

    monkeypatch.setattr(type(system), "cat_file", refuse)
    with pytest.raises(InputError, match="token expired") as caught:
        read_picture(item, 32)
    assert not isinstance(caught.value, UnreadableError)
