"""The default pipeline's speed beside a bare forward pass, and what int8 costs in agreement.

python -m benchmarks.backbone DATA [--part speed|agreement|findings] [--images N] [--jobs N]
"""

import argparse
import shutil
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import sidelight
from benchmarks import marks
from sidelight.collection import Item, read_picture
from sidelight.execution.parallel import parallel_map
from sidelight.execution.runtime import Runtime
from sidelight.vision.backbone import load_backbone, patch_grid
from sidelight.vision.backbone.base import IMAGENET_MEAN, IMAGENET_STD, resize
from sidelight.vision.backbone.dinov2 import Dinov2
from sidelight.workflows.indexing import cache_usage

ROUNDS = 3
MULTIPLY_ADDS = 257 * 384 * (12 * (12 * 384 + 2 * 257) + 588)  # in a pass, with attention
LAYERS = ("block 6", "block 9", "last")
MARKS = ("watermark", "scratch", "logo")


def sample(folder, count):
    paths = sorted(folder.rglob("*.jpg"))
    return [paths[i] for i in np.random.default_rng(0).permutation(len(paths))[:count]]


def transformers_runs(backbone, images, threads):
    """The forward pass alone: pixels are decoded, resized and normalised beforehand."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(backbone.files.path("model.safetensors").parent)
    rows, cols = patch_grid(*images[0].shape[:2], 256)
    pixels = np.stack([resize(image, 14 * rows, 14 * cols) for image in images])
    pixels = torch.tensor((pixels / 255 - IMAGENET_MEAN) / IMAGENET_STD).float().permute(0, 3, 1, 2)
    pixels = pixels.contiguous()

    def forward(batch):
        torch.set_num_threads(threads)
        with torch.inference_mode():
            for part in pixels.split(batch):
                model(part)

    return {f"transformers float32, batches of {n}": partial(forward, n) for n in (1, 8)}


def int8_limit():
    """Multiply-adds a second, in ONNX Runtime's bare int8 product of the backbone's shape."""
    rng, shape = np.random.default_rng(0), (257, 384, 1536)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weights"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, shape[:2])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, shape[::2])],
        [numpy_helper.from_array(rng.integers(-64, 64, shape[1:], np.int8), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    run = partial(session.run, None, {"x": rng.integers(0, 256, shape[:2], np.uint8)})
    return (
        np.prod(shape) / min(timeit.repeat(run, timer=time.process_time, repeat=50, number=4)) * 4
    )


def speed(data, count, jobs):
    runtime, int8 = Runtime(jobs=jobs), load_backbone()
    exact = Dinov2(int8.files, int8=False)
    paths = sample(data / "yosemite", count)
    images = [read_picture(Item(str(path)), 768).pixels for path in paths]
    few = images[: max(8, count // 4)]

    def network(backbone, images):
        list(parallel_map(backbone.layers, images, runtime))

    def cold():
        with tempfile.TemporaryDirectory() as cache:
            sidelight.index(source, cache=cache, jobs=jobs)

    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as filled:
        for number, path in enumerate(paths):
            shutil.copy(path, f"{source}/{number}.jpg")
        warm = partial(sidelight.index, source, cache=filled, jobs=jobs)
        peers = transformers_runs(int8, few, runtime.threads)
        runs = {name: (run, len(few)) for name, run in peers.items()} | {
            "backbone alone, float32": (partial(network, exact, few), len(few)),
            "backbone alone, int8": (partial(network, int8, few), len(few)),
            "default pipeline, cold cache": (cold, count),
            "default pipeline, warm cache": (warm, count),
        }
        warm()
        exact.layers(images[0])
        size = cache_usage(filled)["sets"][0]["bytes_per_image"]
        seconds = {name: [] for name in runs}
        for _ in range(ROUNDS):
            for name, (run, done) in runs.items():
                wall, cpu = time.perf_counter(), time.process_time()
                run()
                taken = time.perf_counter() - wall, time.process_time() - cpu
                seconds[name].append(np.divide(taken, done))

    best = {name: np.min(times, axis=0) for name, times in seconds.items()}
    peer = min(best[name][0] for name in peers)
    print(f"Best of {ROUNDS} rounds, {runtime.threads} threads; {size:,} cached bytes an image.\n")
    print("| | images a second | against transformers | CPU ms an image |\n|---|---|---|---|")
    for name, (wall, cpu) in best.items():
        print(f"| {name} | {1 / wall:.1f} | {peer / wall:.2f} | {1000 * cpu:.2f} |")
    limit = int8_limit()
    print(
        f"\nA core does {limit / 1e9:.0f} billion int8 multiply-adds a second. At that rate, the"
        f" backbone's products alone would take {1000 * MULTIPLY_ADDS / limit:.1f} ms."
    )


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def agreement(data, count, jobs):
    """Cosines between int8 and float32: of each patch, and of the change that a mark makes."""
    int8 = load_backbone()
    backbones = int8, Dinov2(int8.files, int8=False)
    folders = ("yosemite", "tennis", "office_caltech", "corel1000")
    paths = [path for name in folders for path in sample(data / name, count // 8)]

    def grids(pixels):
        """(backbone, layer, rows, cols, d)"""
        return np.array([[*x.middle, x.last] for x in (b.layers(pixels) for b in backbones)])

    def compare(number):
        pixels = read_picture(Item(str(paths[number])), 768).pixels
        rng = np.random.default_rng(number)
        kind = MARKS[number % len(MARKS)]
        marked = np.asarray(marks.plant(kind, Image.fromarray(pixels), number, rng)[0])
        faint = np.rint(0.7 * pixels + 0.3 * marked).astype(np.uint8)
        clean = grids(pixels)
        change = grids(faint) - clean
        touched = resize(np.abs(marked - pixels.astype(np.float32)), *clean.shape[2:4]).sum(-1)
        change = change[:, :, touched >= touched.max() / 2].reshape(2, len(LAYERS), -1)
        visible = (faint != pixels).any()  # white on white is no mark
        kept = cosines(*change) if visible else np.full(len(LAYERS), np.nan)
        return cosines(*clean).reshape(len(LAYERS), -1), kept

    patches, changes = zip(
        *parallel_map(compare, range(len(paths)), Runtime(jobs=jobs)), strict=True
    )
    print(f"Cosine of int8 with float32 on {len(paths)} photos; marks at 30% of their opacity.\n")
    print("| layer | patch, mean | 1st percentile | mark's change, median | 10th percentile |")
    print("|---|---|---|---|---|")
    for layer, patch, change in zip(LAYERS, np.hstack(patches), np.transpose(changes), strict=True):
        figures = patch.mean(), np.percentile(patch, 1), *np.nanpercentile(change, [50, 10])
        print(f"| {layer} | " + " | ".join(f"{figure:.3f}" for figure in figures) + " |")


def findings(data, count, jobs):
    """The deep cue's findings in int8 and float32, with a watermark on a third of the summers."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for season in ("summer", "winter"):
            Path(folder, "photos", season).mkdir(parents=True)
            for number, path in enumerate(sample(data / "yosemite" / season, count)):
                photo, marked = Image.open(path), season == "summer" and number % 3 == 0
                photo = marks.plant("watermark", photo, 0, rng)[0] if marked else photo
                name = f"{'marked' if marked else 'clean'}-{number}.png"
                photo.save(Path(folder, "photos", season, name))
        diff = partial(sidelight.diff, f"{folder}/photos", cues="deep", cache=folder, jobs=jobs)
        runs = [(device, seed) for device in ("cpu:0", "cpu") for seed in range(3)]
        results = [diff(device=device, seed=seed) for device, seed in runs]
        marked = {str(path) for path in Path(folder).rglob("marked-*.png")}

    def photos(result):
        return [set(result.matches.filter(pattern=p.id)["path"]) for p in result.findings]

    def overlap(wanted, found):
        return max((len(wanted & them) / len(wanted | them) for them in found), default=0)

    print("Jaccard overlap of the closest finding's photos with the marked photos, and with those")
    print("of each finding of the first run. Other seeds show how much the search itself varies.\n")
    print(
        "| | seed | findings | marked photos | first run's findings, mean |\n|---|---|---|---|---|"
    )
    for (device, seed), found in zip(runs, map(photos, results), strict=True):
        same = np.mean([overlap(wanted, found) for wanted in photos(results[0])])
        name = "int8" if device == "cpu" else "float32"
        print(f"| {name} | {seed} | {len(found)} | {overlap(marked, found):.2f} | {same:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["speed", "agreement", "findings"], default="speed")
    parser.add_argument("--images", type=int, default=128)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for part in (speed, agreement, findings):
        if part.__name__ == arguments.part:
            part(arguments.data, arguments.images, arguments.jobs)
