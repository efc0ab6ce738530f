import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

from sidelight.collection import content_key, read_collection, read_picture
from sidelight.exceptions import InputError, UnreadableError
from sidelight.execution.runtime import Runtime
from sidelight.features.extraction import open_collection


class Dataset:
    classes = ("cat", "dog")

    def __init__(self, samples):
        self.samples = samples

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        return self.samples[index]


@pytest.fixture
def stack(paint):
    return np.array([paint(seed=0), paint(seed=1) // 200, paint(seed=2)])  # one is nearly black


def decoded(collection):
    return np.array([read_picture(item, 96).pixels for item in collection.items])


def encoded(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


FORMS = {
    "uint8": lambda s: s,
    "int64": lambda s: s.astype(int),
    "uint16": lambda s: s * np.uint16(257),
    "0 to 1": lambda s: s / 255,
    "0 to 255": lambda s: s.astype(np.float32),
    "-1 to 1": lambda s: s / 127.5 - 1,
    "channels first": lambda s: s.transpose(0, 3, 1, 2),
    "list": list,
    "tuple": tuple,
    "generator": lambda s: (image for image in s),
    "PIL": lambda s: [Image.fromarray(image) for image in s],
    "bytes": lambda s: [encoded(image) for image in s],
    "dataset": lambda s: Dataset(list(s)),
    "pandas": lambda s: pd.DataFrame({"Image": list(s)}),
    "series": lambda s: pd.Series(list(s), index=[7, 8, 9]),
    "polars": lambda s: pl.DataFrame({"image": s}),
    "hub": lambda s: pl.DataFrame({"image": [{"bytes": encoded(i), "path": "x.png"} for i in s]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pixels(stack, form, tmp_path):
    collection = open_collection(FORMS[form](stack), Runtime(cache=tmp_path))
    assert np.array_equal(decoded(collection), stack)
    assert len({content_key(item) for item in collection.items}) == 3


def test_grey_stacks_and_single_images(stack):
    assert np.array_equal(decoded(read_collection(stack[..., 0]))[..., 2], stack[..., 0])
    assert np.array_equal(decoded(read_collection(stack[0])), stack[:1])


def test_tensors(stack):
    torch = pytest.importorskip("torch")
    tensor = (torch.from_numpy(stack).permute(0, 3, 1, 2) / 255).requires_grad_()
    collection = read_collection(torch.utils.data.TensorDataset(tensor, torch.tensor([5, 5, 6])))
    assert np.array_equal(decoded(collection), stack)
    assert collection.grouping().names == ["5", "6"]


def test_labels_come_from_the_samples(stack):
    pairs = read_collection(Dataset(list(zip(stack, [1, 0, 1], strict=True)))).grouping()
    assert (pairs.names, pairs.codes.tolist()) == (["cat", "dog"], [1, 0, 1])
    dicts = [{"img": image, "Site": site} for image, site in zip(stack, "aab", strict=True)]
    assert read_collection(dicts).grouping("site").codes.tolist() == [0, 0, 1]


def test_named_and_listed_stacks(stack):
    assert read_collection({"old": stack, "new": list(stack[:1])}).grouping().names == [
        "old",
        "new",
    ]
    listed = read_collection([stack, list(stack[:2])])
    assert listed.grouping().codes.tolist() == [0, 0, 0, 1, 1]
    assert len({item.path for item in listed.items}) == 5


def test_a_pickled_item_carries_one_image(paint):
    item = read_collection(np.array([paint(seed=seed) for seed in range(20)])).items[7]
    sent = pickle.dumps(item)
    assert len(sent) < 2 * paint().nbytes
    assert content_key(pickle.loads(sent)) == content_key(item)


def test_one_bad_sample_is_skipped(stack):
    items = read_collection([stack[0], None, np.zeros((20, 20, 9, 2))]).items
    for item in items[1:]:
        with pytest.raises(UnreadableError, match="shape"):
            content_key(pickle.loads(pickle.dumps(item)))


def test_unusable_sources_are_refused(stack):
    class Augmented(Dataset):
        random = np.random.default_rng(0)

        def __getitem__(self, index):
            return self.random.permutation(self.samples[index])

    cases = {
        "random augmentation": Augmented(stack),
        "no usable image": [1, 2, 3],
        "cannot read images from": 7,
        "no source": [],
    }
    for message, source in cases.items():
        with pytest.raises(InputError, match=message):
            read_collection(source)


def extents(item):
    """The box around each region, in pixels of a half-size picture."""
    return [Image.fromarray(mask).getbbox() for mask in read_picture(item, 48).regions]


@pytest.mark.parametrize(
    "text",
    [
        "path,x0,y0,x1,y1\na.png,0,0,48,32\na.png,48,16,96,64\n",
        'path,boxes\na.png,"[[0, 0, 48, 32], [48, 16, 120, 64]]"\n',
        'path,box\na.png,"(0, 0, 0.5, 0.5)"\na.png,"(0.5, 0.25, 1, 1)"\n',
        "path,mask\na.png,labels.png\n",
        "path,mask\na.png,colours.png\n",
        "path,mask\na.png,first.jpg\na.png,second.png\n",
    ],
)
def test_own_regions_refer_to_the_upright_image(save, paint, tmp_path, text):
    turned = Image.Exif()
    turned[0x0112] = 6
    save("a.png", np.rot90(paint()), exif=turned)
    labels = np.zeros((64, 96), np.uint8)
    labels[:32, :48], labels[16:, 48:] = 1, 2
    save("labels.png", labels)
    save("colours.png", np.array([(0, 0, 0), (255, 0, 0), (0, 255, 0)], np.uint8)[labels])
    save("first.jpg", np.uint8(255) * (labels == 1))
    save("second.png", labels == 2)
    (tmp_path / "t.csv").write_text(text)
    (item,) = read_collection(tmp_path / "t.csv").items
    assert extents(item) == [(0, 0, 24, 16), (24, 8, 48, 32)]


def test_masks_in_memory_are_part_of_the_content(stack):
    masks = np.zeros((3, 2, 64, 96), bool)
    masks[:, 0, 10, :], masks[2, 1, :8, :8] = True, True
    items = read_collection({"image": stack[[0, 0, 0]], "masks": masks}).items
    assert extents(items[0]) == [(0, 5, 48, 6)]
    assert content_key(items[0]) == content_key(items[1]) != content_key(items[2])


def test_faults_in_regions(stack):
    masks = [None, np.zeros((64, 96)), np.ones((96, 64))]
    items = read_collection({"image": stack, "mask": masks}).items
    for item, reason in zip(items, ["no mask or box", "empty", "not the shape"], strict=True):
        with pytest.raises(UnreadableError, match=reason):
            read_picture(item, 48)
    with pytest.raises(InputError, match="not a width and a height"):
        read_collection({"image": stack, "boxes": [[50, 50, 10, 10]] * 3})
    with pytest.raises(InputError, match="some sources have masks"):
        read_collection({"a": {"image": stack, "boxes": [[0, 0, 9, 9]] * 3}, "b": stack})


def test_a_mask_column_of_words_is_a_key(stack):
    collection = read_collection({"image": stack, "mask": ["yes", "no", "no"]})
    assert collection.grouping("mask").names == ["no", "yes"]
    assert collection.items[0].regions is None
