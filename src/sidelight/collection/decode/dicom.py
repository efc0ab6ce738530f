"""DICOM files as samples, shown as their own header says."""

import re
from typing import IO, Any

import numpy as np

from sidelight.collection import files
from sidelight.collection.decode.samples import Samples
from sidelight.collection.sources.limits import check_size
from sidelight.exceptions import UnreadableError

PREAMBLE = 132
"""Bytes up to the end of the signature."""

_NUMBERED = re.compile(r"\d*")
_NO_DICOM = re.compile(r"DICOMDIR$|\.parquet/[^/]+/\d+_[^/.]+$")  # an index; a row of a shard


def is_dicom_start(start: bytes) -> bool:
    return start[128:PREAMBLE] == b"DICM"


def is_dicom(path: str) -> bool:
    """By its extension; or, for a local file with none or with a UID for a name, by its start."""
    suffix = files.suffix_of(path)
    if not _NUMBERED.fullmatch(suffix) or files.is_url(path) or _NO_DICOM.search(path):
        return suffix in files.DICOM_SUFFIXES
    try:
        with files.open_file(path) as file:
            return is_dicom_start(file.read(PREAMBLE))
    except UnreadableError:
        return False


def dicom_samples(file: IO[bytes]) -> Samples:
    """The first frame, after the rescale, the first window or VOI table, and any inversion.

    With a window the samples have 8 bits. Without one they are left to the run's range.
    """
    import pydicom
    from pydicom import pixels

    header = pydicom.dcmread(file, stop_before_pixels=True)
    if "Rows" not in header:
        raise UnreadableError("it is a DICOM file that holds no image")
    check_size(header.Columns, header.Rows)
    values = _first_frame(file, header)
    notes = ["first frame"] * (int(header.get("NumberOfFrames") or 1) > 1)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        values = pixels.apply_color_lut(values, header)[..., :3]
        values = (values >> 8 if values.max() > 255 else values).astype(np.uint8)
    elif values.ndim == 2:
        values = _grey(values, header, notes)
    return Samples(np.atleast_3d(values), 1, notes=notes)


def _first_frame(file: Any, header: Any) -> np.ndarray:
    import imagecodecs
    import pydicom
    from pydicom import encaps, pixels, uid

    file.seek(0)
    syntax = header.file_meta.TransferSyntaxUID
    lossless = (uid.JPEGLossless, uid.JPEGLosslessSV1)
    if syntax.is_deflated:
        return pixels.pixel_array(pydicom.dcmread(file), index=0)
    if syntax not in (*lossless, *uid.JPEGLSTransferSyntaxes):
        return pixels.pixel_array(file, index=0)
    # For these, pydicom needs plugins that imagecodecs makes unnecessary.
    frames = int(header.get("NumberOfFrames") or 1)
    data = encaps.get_frame(pydicom.dcmread(file).PixelData, 0, number_of_frames=frames)
    values = (imagecodecs.jpeg8_decode if syntax in lossless else imagecodecs.jpegls_decode)(data)
    spare = 8 * values.itemsize - header.BitsStored
    signed = header.PixelRepresentation == 1
    return (values << spare).view(f"{'i' if signed else 'u'}{values.itemsize}") >> spare


def _grey(stored: np.ndarray, header: Any, notes: list[str]) -> np.ndarray:
    from pydicom import pixels

    inverted = header.PhotometricInterpretation == "MONOCHROME1"
    notes += ["inverted"] * inverted
    rescale, window = (
        _module(header, name) for name in ("PixelValueTransformation", "FrameVOILUT")
    )
    if window.get("WindowWidth") and window.get("WindowCenter") is not None:
        shown = _windowed(pixels.apply_modality_lut(stored, rescale), window)
    elif window.get("VOILUTSequence"):
        levels = np.rint(pixels.apply_modality_lut(stored, rescale)).astype(np.int32)
        white = 2 ** window.VOILUTSequence[0].LUTDescriptor[2] - 1
        shown = pixels.apply_voi(levels, window) / white
    else:
        if inverted and stored.dtype.kind != "f":
            stored = ~stored if header.PixelRepresentation else 2**header.BitsStored - 1 - stored
        values = pixels.apply_modality_lut(stored, rescale)
        return stored if np.array_equal(values, stored) else values.astype(np.float32)
    notes.append("window")
    return np.rint(255 * (1 - shown if inverted else shown)).astype(np.uint8)


def _module(header: Any, name: str) -> Any:
    """Where some attributes are: an enhanced file keeps them in its functional groups."""
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        if header.get(groups) and (found := header.get(groups)[0].get(f"{name}Sequence")):
            return found[0]
    return header


def _windowed(values: np.ndarray, window: Any) -> np.ndarray:
    """From 0 to 1, by the functions of PS3.3 C.11.2.1. pydicom's own has no fixed output range."""
    centre, width = (float(np.ravel(window.get(f"Window{key}"))[0]) for key in ("Center", "Width"))
    function = window.get("VOILUTFunction") or "LINEAR"
    if function == "SIGMOID":
        return 0.5 + 0.5 * np.tanh(2 * (values - centre) / width)
    if function == "LINEAR":
        centre, width = centre - 0.5, width - 1
    return ((values - centre) / max(width, 1e-9) + 0.5).clip(0, 1)
