"""Each format of annotations gives the same shapes."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sidelight.collection import read_collection, read_picture, register_reader
from sidelight.collection.annotations.objects import objects_of, read_shapes
from sidelight.collection.sources import registry
from sidelight.exceptions import InputError
from sidelight.execution.runtime import Runtime

# The images are 96 x 64. The last has no object.
BOXES = {
    "train/1": [("car", 0, 16, 48, 48), ("stop sign", 48, 0, 72, 16)],
    "val/1": [("car", 24, 32, 96, 64)],
    "val/2": [],
}
NAMES = ["car", "stop sign"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def coco(root):
    for split in ("train", "val"):
        own = {int(name[-1]): boxes for name, boxes in BOXES.items() if split in name}
        content = {
            "images": [{"id": n, "file_name": f"{n}.jpg", "width": 96, "height": 64} for n in own],
            "categories": [{"id": n + 5, "name": name} for n, name in enumerate(NAMES)],
            "annotations": [
                {
                    "id": 9,
                    "image_id": n,
                    "category_id": NAMES.index(name) + 5,
                    "bbox": [x, y, u - x, v - y],
                }
                for n, boxes in own.items()
                for name, x, y, u, v in boxes
            ],
        }
        write(root / f"annotations/instances_{split}.json", json.dumps(content, indent=1))


def yolo(root, polygons=False):
    def line(name, x, y, u, v):
        box = [(x + u) / 2, (y + v) / 2, u - x, v - y]
        points = np.reshape([x, y, u, y, u, v, x, v] if polygons else box, (-1, 2)) / (96, 64)
        return " ".join(map(str, [NAMES.index(name), *points.ravel()]))

    for name, boxes in BOXES.items():
        if boxes:
            write(root / f"labels/{name}.txt", "\n".join(line(*box) for box in boxes))
    write(
        root / "data.yaml", f"path: /gone\ntrain: ../images/train\nval: images/val\nnames: {NAMES}"
    )


def voc(root):
    for name, boxes in BOXES.items():
        objects = "".join(
            f"\n<object><name>{label}</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
            f"<xmax>{u}</xmax><ymax>{v}</ymax></bndbox><part><name>wheel</name></part></object>"
            for label, x, y, u, v in boxes
        )
        write(root / f"Annotations/{name}.xml", f"<annotation>{objects}</annotation>")


def table(root, corners="xmin,ymin,xmax,ymax"):
    rows = [(name, *box) for name, boxes in BOXES.items() for box in boxes or [[""] * 5]]
    lines = (",".join(map(str, row)) for row in rows)
    write(root / "boxes.csv", "\n".join([f"filename,class,{corners}", *lines]))


def hub(root):
    for name, boxes in BOXES.items():
        objects = {
            "bbox": [[x, y, u - x, v - y] for _, x, y, u, v in boxes],
            "categories": [box[0] for box in boxes],
        }
        with (root / f"images/{name}").with_name("metadata.jsonl").open("a") as file:
            print(json.dumps({"file_name": f"{name[-1]}.jpg", "objects": objects}), file=file)


@pytest.fixture
def root(tmp_path, save):
    for name in BOXES:
        save(f"set/images/{name}.jpg")
    return tmp_path / "set"


def boxes_of(collection):
    def in_pixels(own):
        scale = np.tile(np.divide((96, 64), own.frame or (96, 64)), 2)
        return [(s.label, *np.round(s[1:5] * scale, 3).tolist()) for s in own.shapes]

    return {
        "/".join(Path(item.path).parts[-2:])[:-4]: item.annotations and in_pixels(item.annotations)
        for item in collection.items
    }


@pytest.mark.parametrize(
    ("make", "sources"),
    [
        (coco, "."),
        (coco, "annotations/instances_train.json annotations/instances_val.json"),
        (yolo, "."),
        (yolo, "data.yaml"),
        (yolo, "images/train images/val"),
        (lambda root: yolo(root, polygons=True), "."),
        (voc, "."),
        (voc, "images"),
        (table, "."),
        (table, "boxes.csv"),
        (lambda root: table(root, "x0,y0,x1,y1"), "boxes.csv"),
        (hub, "."),
    ],
)
def test_formats_agree(root, make, sources):
    make(root)
    collection = read_collection([root / source for source in sources.split()])
    assert boxes_of(collection) == BOXES
    assert not any(item.regions or item.fault for item in collection.items)
    assert collection.grouping().codes.tolist() == [0, 1, 1]
    assert collection.grouping("split").names == ["train", "val"]
    assert "Could not" not in str(collection.notes)


@pytest.mark.parametrize("make", [coco, yolo, voc, table])
def test_annotations_in_an_archive(root, tmp_path, make):
    make(root)
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for path in root.rglob("*.*"):
            archive.write(path, path.relative_to(tmp_path))
    assert boxes_of(read_collection(tmp_path / "set.zip")) == BOXES


@pytest.mark.parametrize(
    ("make", "name", "old", "new", "message"),
    [
        (yolo, "labels/train/1.txt", "\n1 ", "\none ", "1.txt: line 2"),
        (yolo, "labels/train/1.txt", "0.625", "60", "line 2: its coordinates are not fractions"),
        (voc, "Annotations/train/1.xml", "<xmax>72", "<xmax>", "1.xml: line 3: its bndbox"),
        (voc, "Annotations/train/1.xml", "</annotation>", "", "1.xml: line 3"),
        (table, "boxes.csv", "48,0,72", "48,0,7", "boxes.csv: line 3: its box has a negative"),
        (table, "boxes.csv", "48,0,72", "48,zero,72", "line 3: a corner of its box is not"),
        (coco, "annotations/instances_train.json", 'y_id": 6', 'y_id": 7', "annotation 2 (id 9)"),
        (coco, "annotations/instances_train.json", '"width"', "width", "line 6 of"),
    ],
)
def test_a_malformed_annotation_is_named_and_its_image_stays(root, make, name, old, new, message):
    make(root)
    write(root / name, (root / name).read_text().replace(old, new))
    collection = read_collection(root)
    assert message in collection.notes[0] and Path(name).name in collection.notes[0]
    assert boxes_of(collection) == BOXES | {"train/1": None}


def test_a_split_without_labels_is_not_empty_and_captions_are_not_labels(root):
    write(root / "images/train/1.txt", "2 cars on a road")
    assert set(boxes_of(collection := read_collection(root)).values()) == {None}
    assert not collection.notes
    write(root / "images/train/1.txt", "0 0.5 0.5 1 1")
    found = boxes_of(read_collection(root))
    assert found == {"train/1": [("class 0", 0, 0, 96, 64)], "val/1": None, "val/2": None}


def test_lists_give_the_splits(tmp_path, save):
    for name in "abc":
        save(f"JPEGImages/{name}.jpg")
    write(tmp_path / "ImageSets/Main/train.txt", "a\nc\n")
    write(tmp_path / "ImageSets/Main/val.txt", "b\n")
    write(tmp_path / "ImageSets/Layout/val.txt", "a 1\n")
    assert read_collection(tmp_path).grouping().codes.tolist() == [0, 1, 0]


def label_map(rows):
    labels = np.zeros((64, 96), np.uint8)
    labels[:rows], labels[48:, 48:] = 1, 2
    return labels


COLOURS = np.array([(0, 0, 0), (128, 64, 0), (0, 0, 255)], np.uint8)


@pytest.mark.parametrize("sources", [".", "images/train images/val"])
@pytest.mark.parametrize(
    ("name", "text", "coloured"),
    [
        ("classes.txt", "sky\nroad\nstop sign\n", False),
        ("masks/classes.txt", "2 stop sign\n0 sky\n1 road\n", False),
        ("label_colors.txt", "0 0 0\tsky\n128 64 0\troad\n0 0 255\tstop sign\n", False),
        ("label_colors.txt", "0 0 255 stop sign\n0 0 0 sky\n128 64 0 road\n", True),
        ("class_dict.csv", "name,r,g,b\nroad,128,64,0\nsky,0,0,0\nstop sign,0,0,255", True),
        ("labelmap.txt", "# label:color\nsky:0,0,0::\nroad:128,64,0::\nstop sign:0,0,255::", True),
        ("data.yaml", "names:\n  0: sky\n  1: road\n  2: stop sign", False),
        ("id2label.json", '{"0": "sky", "1": "road", "2": "stop sign"}', False),
    ],
)
def test_label_maps_and_their_names(root, save, sources, name, text, coloured):
    for number, image in enumerate(BOXES, 1):
        labels = label_map(8 * number)
        save(f"set/masks/{image}.png", COLOURS[labels] if coloured else labels)
    write(root / name, text)
    collection = read_collection([root / source for source in sources.split()])
    found, notes = read_shapes(collection.items, None, Runtime())
    assert not notes and len(found) == 3
    for number, own in enumerate(found, 1):
        shapes = {shape.label: shape for shape in own.shapes}
        areas = {"road": number / 8, "stop sign": 1 / 8, "sky": (7 - number) / 8}
        assert {label: shape.area for label, shape in shapes.items()} == areas
        assert shapes["stop sign"][1:3] == (0.75, 0.875)


def test_a_mask_has_one_class_and_a_broken_one_is_named(root, save):
    for image in BOXES:
        save(f"set/images/{image}_mask.png", Image.fromarray(label_map(8) == 2))
    collection = read_collection(root)
    (root / "images/val/2_mask.png").write_bytes(b"")
    found, notes = read_shapes(collection.items, None, Runtime())
    assert [own and [s.label for s in own.shapes] for own in found] == [["object"]] * 2 + [None]
    assert "2_mask.png: the file is empty" in notes[0]


def test_objects_become_regions(root, save):
    def extents(classes):
        objects = objects_of(read_collection(root), classes, None, Runtime())
        regions = (read_picture(item, 96).regions for item in objects.items)
        boxes = [Image.fromarray(mask).getbbox() for (mask,) in regions]
        return [(c, *box) for c, box in zip(objects.columns["class"], boxes, strict=True)]

    with pytest.raises(InputError, match="the sources have none"):
        extents(["all"])
    for image in BOXES:
        save(f"set/masks/{image}.png", label_map(8))
    assert extents(["class 2"]) == [("class 2", 48, 48, 96, 64)] * 3
    yolo(root)
    assert extents(["all"]) == [box for boxes in BOXES.values() for box in boxes]
    with pytest.raises(InputError, match="did you mean 'car'"):
        extents(["cars"])


def test_a_reader_of_ones_own(root, monkeypatch):
    """The example in docs/formats.md."""
    monkeypatch.setattr(registry, "_added", {})

    def read_list(path):
        for line in Path(path).read_text().splitlines():
            _, label, name = line.split("\t")
            yield {"path": name, "label": label}

    register_reader("mxnet", "*.lst", read_list)
    write(root / "all.lst", "0\tx\ttrain/1.jpg\n1\ty\tval/2.jpg\n")
    assert read_collection(root / "all.lst").columns == {"label": ["x", "y"]}
    assert read_collection(root).grouping("label").codes.tolist() == [0, -1, 1]
    write(root / "all.lst", "oops")
    with pytest.raises(InputError, match=r"cannot read .*all\.lst: not enough values"):
        read_collection(root / "all.lst")
    assert "all.lst" in read_collection(root).notes[0]


LONG = "Screenshot_20200102-030405_Some Application Name"


@pytest.mark.parametrize(
    ("photo", "sidecar"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a-edited.jpg", "a.jpg.supplemental-metadata.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        (f"{LONG[:36]}.jpg", f"{LONG[:36]}.jpg.suppl.json"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json"),
    ],
)
def test_takeout_gives_the_date_and_the_place(tmp_path, save, photo, sidecar):
    save(photo), save("z.jpg")
    write(tmp_path / "z.jpg.json", "{")
    place = {"latitude": -33.9, "longitude": 151.2}
    taken = {"timestamp": "1577833200"}  # 23:00 on 31 December 2019, UTC
    write(tmp_path / sidecar, json.dumps({"photoTakenTime": taken, "geoData": place}))
    collection = read_collection(tmp_path)
    names = [collection.grouping(key).names for key in ("year", "season", "hour", "place")]
    assert names == [["2020"], ["summer"], ["09"], ["place 1"]]
    assert collection.grouping("year").codes.tolist() == [0, -1]


def test_a_tile_table_keeps_its_keys(root):
    write(root / "t.csv", "path,x,y,width,height\ntrain/1,0,0,96,64\nval/1,96,0,96,64")
    collection = read_collection(root / "t.csv")
    assert collection.grouping("x").names == ["0", "96"]
    assert set(boxes_of(collection).values()) == {None}
