"""What each reader adds to reading the same pictures from a folder; false alarms on classes.

    python -m benchmarks.readers speed PHOTOS [--images 20000] [--only NAME...]
    python -m benchmarks.readers chance LABELLED [--trials 200]

`speed` saves the photos at 640 x 480, with seven objects each, in every format. A fresh process
then does what a first run does before it describes anything: list the source, read its annotations,
hash each image and fetch it. Decoding is the same for all but DICOM, so it is timed on a sample and
added. Times are CPU seconds.

`chance` splits an annotated data set at random, and runs the test on its classes and one cue.
"""

import argparse
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

SIZE = 640, 480
OBJECTS = [(f"thing{n}", 10 + 30 * n, 20, 200 + 30 * n, 300) for n in range(7)]
DECODED = 200


def linked(root, names, samples, suffix=".jpg", folder="images"):
    for number, name in enumerate(names):
        path = root / folder / f"{name}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(samples[number % len(samples)])
    return root


def texts(root, names, suffix, text):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / f"{name}{suffix}").write_text(text)


def contents(names, photos):
    data = [photo.read_bytes() for photo in photos]
    return ((name, data[number % len(data)]) for number, name in enumerate(names))


def coco(root, names, photos):
    annotations = [
        {"id": 0, "image_id": i, "category_id": n, "bbox": [x, y, u - x, v - y], "area": 900}
        | {"segmentation": [[x + 0.25, y + 0.5] * 24]}
        for i in range(len(names))
        for n, (_, x, y, u, v) in enumerate(OBJECTS)
    ]
    content = {
        "images": [{"id": i, "file_name": f"{name}.jpg"} for i, name in enumerate(names)],
        "categories": [{"id": n, "name": box[0]} for n, box in enumerate(OBJECTS)],
        "annotations": annotations,
    }
    (linked(root, names, photos) / "instances.json").write_text(json.dumps(content))


def yolo(root, names, photos):
    lines = "".join(f"{n} 0.412345 0.512345 0.212345 0.312345\n" for n in range(len(OBJECTS)))
    texts(linked(root, names, photos) / "labels", names, ".txt", lines)


def voc(root, names, photos):
    box = "<xmin>{1}</xmin><ymin>{2}</ymin><xmax>{3}</xmax><ymax>{4}</ymax>"
    objects = (
        f"<object><name>{{0}}</name><bndbox>{box}</bndbox></object>".format(*o) for o in OBJECTS
    )
    text = f"<annotation>{''.join(objects)}</annotation>"
    texts(linked(root, names, photos) / "Annotations", names, ".xml", text)


def box_table(root, names, photos):
    rows = (",".join(map(str, [f"{name}.jpg", *box])) for name in names for box in OBJECTS)
    text = "\n".join(["filename,class,xmin,ymin,xmax,ymax", *rows])
    (linked(root, names, photos) / "boxes.csv").write_text(text)


def label_maps(root, names, photos):
    labels = np.zeros(SIZE[::-1], np.uint8)
    for number, (_, x, y, u, v) in enumerate(OBJECTS, 1):
        labels[y:v, x:u] = number
    linked(root, names, photos)
    for number, name in enumerate(names):  # each differs, or the cache would know it already
        labels[-1, :16] = np.unpackbits(np.array([number], ">u2").view(np.uint8))
        path = root / f"masks/{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(labels).save(path, compress_level=1)


def id_table(root, names, photos):
    rows = (f"{Path(name).name},{name[0]}" for name in names)
    (linked(root, names, photos) / "train.csv").write_text("\n".join(["id,label", *rows]))


def workbook(root, names, photos):
    import xlsxwriter

    with xlsxwriter.Workbook(linked(root, names, photos) / "photos.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["path", *(f"images/{name}.jpg" for name in names)])
        sheet.write_column(0, 1, ["label", *(name[0] for name in names)])


def image_folder(root, names, photos):
    rows = (json.dumps({"file_name": f"{name}.jpg", "label": name[0]}) for name in names)
    (linked(root, names, photos) / "images/metadata.jsonl").write_text("\n".join(rows))


def takeout(root, names, photos):
    sidecar = json.dumps({"photoTakenTime": {"timestamp": "1560000000"}})
    texts(linked(root, names, photos) / "images", names, ".jpg.json", sidecar)


def parquet(root, names, photos):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [
        {"image": {"bytes": d, "path": f"{n}.jpg"}, "label": n[0]}
        for n, d in contents(names, photos)
    ]
    schema = pa.Table.from_pylist(rows[:1]).schema
    with pq.ParquetWriter(root / "train-0.parquet", schema, use_dictionary=False) as shard:
        for start in range(0, len(rows), 100):  # the row groups that Hugging Face writes
            shard.write_table(pa.Table.from_pylist(rows[start : start + 100]))


def zipped(root, names, photos):
    with zipfile.ZipFile(root / "photos.zip", "w") as archive:
        for name, data in contents(names, photos):
            archive.writestr(f"{name}.jpg", data)


def webdataset(root, names, photos):
    with tarfile.open(root / "shard-0.tar", "w") as archive:
        for name, data in contents(names, photos):
            for suffix, content in ((".jpg", data), (".json", b'{"label": "a"}')):
                member = tarfile.TarInfo(name + suffix)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def dicom(root, names, photos):
    import pydicom

    for number, photo in enumerate(photos):
        file = pydicom.Dataset()
        file.SOPClassUID, file.PatientID = pydicom.uid.SecondaryCaptureImageStorage, f"P{number:06}"
        file.WindowCenter, file.WindowWidth = 2048, 4096
        grey = np.asarray(Image.open(photo).convert("L"), np.uint16)
        file.set_pixel_data(16 * grey, "MONOCHROME2", 12)
        file.save_as(photo.with_suffix(".dcm"), enforce_file_format=True)
    linked(root, names, [photo.with_suffix(".dcm") for photo in photos], ".dcm")


FORMATS = {
    "folder": linked,
    **{make.__name__: make for make in (id_table, workbook, image_folder, takeout, box_table)},
    **{make.__name__: make for make in (coco, yolo, voc, zipped, webdataset, parquet)},
    **{make.__name__: make for make in (label_maps, dicom)},
}


def read(source):
    """Print the CPU seconds and the peak megabytes of reading one source."""
    import fastexcel, polars, pyarrow.parquet, pydicom  # noqa: E401, F401, I001 (not to be timed)

    from sidelight.collection import content_key
    from sidelight.collection.annotations.objects import read_shapes
    from sidelight.collection.decode.images import read_image
    from sidelight.collection.files import open_file
    from sidelight.execution.runtime import Runtime
    from sidelight.features.extraction import open_collection
    from sidelight.store.cache import Cache

    runtime, start = Runtime(jobs=1, cache=source / ".cache"), time.process_time()
    items, cache = open_collection(source, runtime).items, Cache(runtime.cache)
    read_shapes(items, cache, runtime)
    for item in items:
        content_key(item, cache)
    for item in items:
        with open_file(item.location) as file:
            file.read()
    seconds, decoding = time.process_time() - start, []
    for item in items[:DECODED]:
        with open_file(item.location) as file:
            data = io.BytesIO(file.read())
        start = time.process_time()
        read_image(data, 640, item.display)
        decoding.append(time.process_time() - start)
    status = Path("/proc/self/status").read_text()  # getrusage would count the parent's peak
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(json.dumps([len(items), seconds, np.median(decoding) * len(items), peak]))


def speed(folder, count, only):
    names = [f"{'ab'[2 * number // count]}/{number:06}" for number in range(count)]
    with tempfile.TemporaryDirectory() as scratch:
        photos = [Path(scratch, f"{number}.jpg") for number in range(50)]
        for photo, original in zip(photos, sorted(folder.rglob("*.jpg"))[::7], strict=False):
            Image.open(original).convert("RGB").resize(SIZE).save(photo, quality=90)
        print("| Format | Without decoding, s | Added to the total | Peak, MB |\n|---|---|---|---|")
        for name, make in FORMATS.items():
            if name != "folder" and only and name not in only:
                continue
            (root := Path(scratch, name)).mkdir()
            make(root, names, photos)
            command = [sys.executable, "-m", "benchmarks.readers", "read", root]
            images, seconds, decoding, peak = json.loads(subprocess.check_output(command))
            assert images == count, (name, images)
            shutil.rmtree(root)
            if name == "folder":
                plain, total = seconds, seconds + decoding
            added = seconds + decoding - total if name == "dicom" else seconds - plain
            print(f"| {name} | {seconds:.1f} | {added / total:+.0%} | {peak:.0f} |", flush=True)
        print(f"The folder's total, with decoding, is {total:.1f} s.")


def chance(source, trials):
    from dataclasses import replace

    from sidelight.collection import Grouping
    from sidelight.execution.runtime import Runtime
    from sidelight.features.dataset import prepare
    from sidelight.features.extraction import open_collection
    from sidelight.learn.scan.permutation import scan
    from sidelight.vision.settings import VisionSettings
    from sidelight.workflows.diff.discovery import pose
    from sidelight.workflows.diff.proposals import mapper_of, propose

    runtime, rng = Runtime(jobs=1), np.random.default_rng(0)
    collection = open_collection(source, runtime)
    halves = Grouping(np.arange(len(collection)) % 2, ["a", "b"])
    dataset = prepare(collection, halves, VisionSettings.parse("exposure"), runtime, unit="path")
    alarms = 0
    for trial in range(trials):
        units = dataset.units.units
        split = replace(dataset, groups=rng.integers(2, size=units.max() + 1)[units])
        question = pose(split, [], "scan", rng)
        families = propose(split.views, question.rows, question.units, trial, runtime)
        outcome = scan(families, question.design(), rng, mapper_of(runtime))
        pairs = zip(outcome.observed, outcome.penalties, strict=True)
        alarms += max(np.max(seen.evidence - cost[:, None]) for seen, cost in pairs) > outcome.bar
    classes = len(dataset.views.annotated.tested)
    print(
        f"{alarms} of {trials} random splits of {len(units)} images and {classes} classes passed."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "chance", "read"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=20_000)
    parser.add_argument("--only", nargs="+", choices=FORMATS)
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(arguments.folder, arguments.images, arguments.only)
    elif arguments.what == "chance":
        chance(arguments.folder, arguments.trials)
    else:
        read(arguments.folder)
