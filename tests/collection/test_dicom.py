"""DICOM's pixels, its keys, and its patients' privacy."""

import re

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import encaps, uid

import sidelight
from sidelight.collection import read_collection, read_picture
from sidelight.exceptions import UnreadableError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import open_collection

RAMP = np.arange(256, dtype=np.uint16).reshape(16, 16)


def dicom(path, pixels=16 * RAMP, shown="MONOCHROME2", codec=None, **tags):
    file = pydicom.Dataset()
    file.SOPClassUID = uid.SecondaryCaptureImageStorage
    file.set_pixel_data(pixels, shown, 8 if pixels.itemsize == 1 else 12)
    if codec:
        file.file_meta.TransferSyntaxUID, encode = codec
        file.PixelData = encaps.encapsulate([bytes(encode(pixels))])
    file.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)


def lossless(pixels):
    return imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=12)


CT = {
    "RescaleSlope": 2,
    "RescaleIntercept": -1024,
    "WindowCenter": [-768, 0],
    "WindowWidth": [511, 9],
}


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"pixels": 4095 - 16 * RAMP, "shown": "MONOCHROME1"},
        {"pixels": RAMP, **CT},
        {"pixels": 255 - RAMP, "shown": "MONOCHROME1", **CT},
        {"pixels": np.stack([16 * RAMP, 0 * RAMP])},
        {"pixels": np.dstack([RAMP.astype(np.uint8)] * 3), "shown": "RGB"},
        {"codec": (uid.JPEGLosslessSV1, lossless)},
        {"codec": (uid.JPEGLSLossless, imagecodecs.jpegls_encode)},
    ],
)
def test_every_way_of_storing_gives_the_same_picture(tmp_path, saved):
    dicom(tmp_path / "scans/IM0001", **saved)
    (tmp_path / "scans/LICENSE").write_text("text")
    (item,) = open_collection(tmp_path / "scans", Runtime()).items
    assert np.abs(read_picture(item, 16).pixels[..., 0] - RAMP.astype(int)).max() <= 1


def test_a_damaged_file_is_skipped(tmp_path):
    dicom(tmp_path / "1.dcm")
    (tmp_path / "1.dcm").write_bytes((tmp_path / "1.dcm").read_bytes()[:-100])
    with pytest.raises(UnreadableError, match="damaged"):
        read_picture(read_collection(tmp_path).items[0], 16)


def test_the_patient_is_the_unit_and_the_scanner_a_key(tmp_path):
    for number, patient in enumerate(["Z9", "Z9", "", "A1"]):
        dicom(
            tmp_path / f"{number}.dcm",
            PatientID=patient,
            Manufacturer="AB"[number % 2],
            InstitutionName="Mercy",
        )
    collection = read_collection(tmp_path)
    assert collection.columns == {
        "patient": ["patient 1", "patient 1", None, "patient 2"],
        "maker": ["A", "B", "A", "B"],
        "site": ["Mercy"] * 4,
    }
    units, noun = collection.natural_units(collection.grouping("maker"))
    assert (noun, len(set(units)), units[0] == units[1]) == ("patient", 3, True)


def test_no_name_or_id_reaches_a_result(tmp_path, paint, save):
    names = ["Okafor^Chidi", "Lindqvist^Maja", "Test^Zebulon", "Okafor^Ngozi"]
    rows = ["path,mrn,who"]
    for number, name in enumerate(names):
        identity, (family, given) = f"MRN-7741{number}", name.split("^")
        folder = f"{('train', 'test')[number // 2]}/{family.upper()}_{given}"
        for scan in range(2):
            path = f"{folder}/mrn7741{number}_{scan}.dcm"
            pixels = paint(seed=2 * number + scan)[..., 0]
            dicom(tmp_path / "scans" / path, pixels, PatientID=identity, PatientName=name)
            rows.append(f"{path},{identity},{given} {family}")
    (tmp_path / "scans" / folder / f"{identity}.dcm").write_bytes(b"torn")
    (tmp_path / "scans/t.csv").write_text("\n".join(rows))

    shown = [repr(sidelight.survey(tmp_path / "scans", cues="exposure").summary())]
    for by in (None, "mrn", "folder2"):
        result = sidelight.diff(tmp_path / "scans", by, cues="histogram")
        assert result.groups[0].name == ("patient 1" if by else "test")
        assert sum(group.images for group in result.groups) == 8
        shown += [result.matches.write_csv(), result.comparison.scores.write_csv()]
        report = result.save(tmp_path / "out", csv=True, coco=True)
        texts = (report, *report.parent.glob("*.json"))
        shown += [re.sub(r"base64,[\w+/=]+", "", path.read_text("utf-8")) for path in texts]
    text = " ".join(shown).casefold()
    secrets = ["okafor", "chidi", "lindqvist", "zebulon", "ngozi", "mrn-7741", "mrn7741"]
    assert "patient 1" in text and [secret for secret in secrets if secret in text] == []
