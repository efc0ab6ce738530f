"""Whether the way a picture is saved can pass for a difference.

    python -m benchmarks.formats DATA

Reads every file in ``formats``, compares its eight orientations, and then saves one set of photos
in several ways and runs `diff` on each against the original JPEGs: once with the same photos in
both groups, and once with disjoint halves. Exits with 1 if a check fails.
"""

import argparse
import io
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms

import sidelight
from sidelight.collection import Item, read_collection, read_picture
from sidelight.collection.decode.images import read_image
from sidelight.exceptions import UnreadableError
from sidelight.vision.settings import DETAILS

SIZE = DETAILS["normal"].decoded
Writer = Callable[[Image.Image, Path], object]


def read_everything(folder: Path) -> bool:
    read, small, failed = Counter(), 0, []
    for item in read_collection(folder).items:
        try:
            with Path(item.path).open("rb") as file:
                read_image(file, SIZE, item.display)
        except UnreadableError as error:
            failed.append(f"{item.path}: {error}")
            continue
        read[Path(item.path).suffix] += 1
        try:
            read_picture(item, SIZE)
        except UnreadableError:
            small += 1
    kinds = ", ".join(f"{count} {suffix[1:]}" for suffix, count in read.most_common())
    print(f"Decoded {read.total()} of {read.total() + len(failed)} files: {kinds}.")
    print(f"Of those, {small} are then skipped by name as too small.", *failed, sep="\n")
    return not failed


def gap(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.abs(a.astype(int) - b).mean())


def orientations_agree(folder: Path) -> bool:
    """Each file has its own number painted on it, and they were encoded one by one."""
    first, *others = (
        read_picture(Item(str(path)), SIZE).pixels for path in sorted(folder.glob("*.jpg"))
    )
    worst = max(gap(first, other) for other in others)
    wrong = min(gap(first, turned) for turned in (first[::-1], first[:, ::-1], first[::-1, ::-1]))
    print(
        f"\n{len(others) + 1} orientations differ from the first by at most {worst:.1f} levels of"
        f" 255 on average; a wrong turn would give at least {wrong:.1f}."
    )
    return worst < wrong / 3


def rotated(tagged: bool) -> Writer:
    exif = Image.Exif()
    exif[0x0112] = 6 if tagged else 1
    return lambda image, path: image.rotate(90, expand=True).save(path, exif=exif)


def deep(gain: float) -> Writer:
    def write(image: Image.Image, path: Path) -> None:
        cv2.imwrite(str(path), np.rint(np.asarray(image)[..., ::-1] * gain).astype(np.uint16))

    return write


def profiled(profile: bytes) -> Writer:
    target = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
    transform = ImageCms.buildTransform(
        ImageCms.createProfile("sRGB"), target, "RGB", "RGB", intent
    )
    return lambda image, path: transform.apply(image).save(path, icc_profile=profile)


def display_p3() -> bytes:
    """sRGB's profile with the primaries of Display P3, adapted to D50."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.2920, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, xyz in primaries.items():
        entry = profile.index(tag)
        start = int.from_bytes(profile[entry + 4 : entry + 8]) + 8
        profile[start : start + 12] = np.rint(np.array(xyz) * 65536).astype(">i4").tobytes()
    return bytes(profile)


def plain(mode: str = "RGB", **options: object) -> Writer:
    return lambda image, path: image.convert(mode).save(path, **options)


def heic(image: Image.Image, path: Path) -> None:
    pillow_heif.from_pillow(image).save(path, quality=80, enc_params={"preset": "ultrafast"})


CONTROL = "control: turned, with no EXIF to say so"
WAYS: dict[str, tuple[str, Writer]] = {
    "PNG, rotated by EXIF": ("png", rotated(tagged=True)),
    "PNG with alpha": ("png", plain("RGBA")),
    "16-bit PNG": ("png", deep(257.0)),
    "12 bits in a 16-bit TIFF": ("tif", deep(4095 / 255)),
    "CMYK TIFF": ("tif", plain("CMYK")),
    "Display P3 PNG": ("png", profiled(display_p3())),
    "CMYK JPEG, quality 95": ("jpg", plain("CMYK", quality=95)),
    "WebP, quality 95": ("webp", plain(quality=95)),
    "HEIC, quality 80": ("heic", heic),
    CONTROL: ("png", rotated(tagged=False)),
}


def mosaics(photos: list[Path], count: int, folder: Path) -> list[Path]:
    """JPEGs large enough to be decoded at a reduced size, with real detail in every pixel."""
    random = np.random.default_rng(0)
    paths = [folder / f"mosaic-{index}.jpg" for index in range(count)]
    for path in paths:
        tiles = np.array([Image.open(photos[i]) for i in random.choice(len(photos), 48, False)])
        Image.fromarray(np.vstack([np.hstack(row) for row in np.split(tiles, 6)])).save(
            path, quality=92
        )
    return paths


def compare(name: str, photos: list[Path], way: tuple[str, Writer], folder: Path, **options) -> int:
    """Print one row, and give the number of findings."""
    suffix, write = way
    copies = [folder / f"{photo.stem}.{suffix}" for photo in photos]
    gaps = []
    for photo, copy in zip(photos, copies, strict=True):
        with Image.open(photo) as image:
            write(image.convert("RGB"), copy)
        gaps.append(gap(*(read_picture(Item(str(path)), SIZE).pixels for path in (photo, copy))))
    found = []
    for old, new in ((photos, copies), (photos[::2], copies[1::2])):
        summary = sidelight.diff({"original": old, "saved": new}, **options).summary()
        found.append(sum(p["kind"] == "unique" and p["significant"] for p in summary["patterns"]))
    print(f"| {name} | {len(photos)} | {np.mean(gaps):.2f} | {found[0]} | {found[1]} |", flush=True)
    for copy in copies:
        copy.unlink()
    return sum(found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=80)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    formats = arguments.data / "formats"
    passed = [read_everything(formats), orientations_agree(formats / "orientation")]

    photos = sorted((arguments.data / "yosemite").glob("*/*.jpg"), key=lambda path: path.name)
    print("\n| Saved as | Photos | Pixel gap | Findings, same photos | Findings, disjoint halves |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name, way in WAYS.items():
            found = compare(name, photos[: arguments.photos], way, folder, jobs=arguments.jobs)
            passed.append(bool(found) == (name == CONTROL))
        large = mosaics(photos, arguments.photos // 2, folder)
        name, way = "BMP of a 3-megapixel JPEG mosaic", ("bmp", plain())
        passed.append(not compare(name, large, way, folder, jobs=arguments.jobs))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
