"""Is the first finding's title right, for a known difference in 40 of 100 photos against none?

A title is right if it holds the accepted words, which were fixed before any title was seen. It is
vague if it is a measured description or is hedged, as by "one look of". A held-out set also lists
the words of a broader truth. Any other name is false. Settings are chosen with --development, on
the sets in this file; those of `benchmarks.held_out` are the test.

Beside the usual sets, DATA holds `rsscn7/<class>/`, `neu/<class>/` and `pacs/<style>/<class>/`.
"""

import argparse
import re
import time
import zlib
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import sidelight
from benchmarks import held_out, subjects
from benchmarks.doodles import doodle
from benchmarks.planting import make_trial, photos
from benchmarks.styles import STYLES
from benchmarks.symbols import MARKS

GROUP, MEMBERS = 100, 40

SUBJECTS = {
    "corel1000/buses": r"\bbus|coach|double-decker",
    "corel1000/elephants": "elephant",
    "corel1000/horses": "horse|foal|pony",
    "corel1000/dinosaurs": "dinosaur",
    "corel1000/mountains": "mountain|peak|glacier",
    "corel1000/food": "food|meal|dish|buffet",
    "actions/climbing": "climb|rock|cliff",
    "actions/diving": "diver|diving|underwater",
    "actions/fishing": "fishing|angler|fisherman",
    "actions/racing": r"\brac(e|ing)|\bcar\b",
    "caltech/backpack": "backpack|rucksack",
    "caltech/bike": "bicycle|bike",
    "caltech/calculator": "calculator",
    "caltech/headphones": "headphone|headset",
    "amazon/mug": r"\bmug|\bcup",
    "amazon/projector": "projector",
    "flowers102/corn_poppy": "popp(y|ies)|red (flower|petal)",
    "flowers102/lotus_lotus": "lotus|water lily",
    "flowers102/oxeye_daisy": "daisy",
    "flowers102/yellow_iris": "iris",
    "rsscn7/cIndustry": "industr|factory|warehouse",
    "rsscn7/gParking": r"car park|parking|\bcars\b",
    "rsscn7/dRiverLake": "river|lake|water|pond",
    "rsscn7/eForest": "forest|trees|wood",
    "rsscn7/fResident": "house|resident|suburb|roof|town",
    "rsscn7/bField": "field|farm|crop",
    "neu/scratches": r"scratch|streak|\blines?\b",
    "neu/patches": "patch|stain|blotch|spots",
    "sketch/giraffe": "giraffe",
    "sketch/dog": "dog|puppy",
    "art_painting/guitar": "guitar",
    "cartoon/elephant": "elephant",
    "pacs/cartoon": "cartoon|clip art|drawing|illustration|comic",
    "pacs/art_painting": "painting|watercolour|artwork",
}
_SETS = subjects.DEVELOPMENT | subjects.REPORTED
_SETS |= {name: (f"{name}/*/*", slice(None)) for name in ("rsscn7", "neu")}
_SETS |= {name: (f"pacs/{name}/*/*", slice(None)) for name in ("sketch", "art_painting", "cartoon")}
# The classes that have a colour, and those that are left out since they have some of it.
ATTRIBUTES = {
    "birds/black": ("_crow$|raven|shiny_cowbird|_ani$|grackle", "black|cormorant|cowbird|auklet"),
    "birds/yellow": (
        "^yellow_warbler|prothonotary|wilson|american_goldfinch|blue_winged|prairie",
        "yellow|warbler|oriole|finch|vireo|meadowlark|kingbird|evening",
    ),
    "birds/blue": (
        "indigo|blue_grosbeak|blue_jay|florida_jay|lazuli",
        "blue|cerulean|swallow|king",
    ),
    "birds/red": ("cardinal|tanager|vermilion|purple_finch", "red|rose|painted|pileated"),
    "flowers/yellow": (
        "buttercup|dandelion|colt_s|yellow_iris|daffodil",
        "sunflower|marigold|susan|gazania|primula|wallflower|californian|cautleya|barbeton",
    ),
    "flowers/purple": (
        "monkshood|gentian|grape_hyacinth|balloon_flower|mexican_petunia",
        "petunia|morning|clematis|crocus|iris|thistle|bolero|canterbury|pansy|passion|holly",
    ),
    "flowers/white": (
        "arum|silverbush|oxeye|tree_poppy|windflower",
        "thorn|frangipani|magnolia|anemone|orchid|lotus|water_lily|gaura",
    ),
    "flowers/red": (
        "corn_poppy|bishop|poinsettia|bee_balm|red_ginger",
        "geranium|anthurium|hippeastrum|fire|rose|canna|trumpet|hibiscus|blanket",
    ),
}
STYLE_WORDS = {
    "sketch": "sketch|drawing|pencil|line art",
    "negative": "negative|inverted",
    "sepia": "sepia|vintage|old photo|brown|warm|orange|yellow",
    "poster": "poster|cartoon|pop art|illustration|painting|flat colour",
    "pixelated": "pixel|block|mosaic",
    "fog": "fog|haz[ey]|mist|washed|contrast|faded",
    "night": "night|dark|underexposed",
    "thermal": "thermal|heat|false.colour|infrared",
    "blurred": "blur|less sharp|out.of.focus",
    "grainy": "nois|grain",
    "halftone": "halftone|dot|dither|newsprint|black.and.white|grey|colourless",
    "embossed": "emboss|relief|engrav|grey|black.and.white|colourless",
    "solarised": "solaris|negative|inverted|false.colour|psychedelic",
    "oversaturated": "saturat|vivid|colourful",
    "outlined": "outline|edge|line drawing|sketch|black.and.white|dark|grey|colourless",
    "night_vision": "night.vision|green",
}
OVERLAYS = {
    "logo": "logo|badge|icon|emblem|letter",
    "watermark": "watermark|text|copyright|signature|lettering",
    "date_stamp": "date|timestamp|number|digits",
    "scratch": r"scratch|\bline\b|streak",
    "ruler": "ruler|scale bar|tape measure",
    "barcode": "QR|barcode|marker",
    "arrow": "arrow",
    "pen_ring": r"circle|\bring",
    "caption": "caption|label|text|subtitle",
    "sticker": r"\bdot|sticker|circle|disc\b|\bspot",
}
# The photos that a plain mark is drawn on, and its words.
DOODLES = {
    "cross": ("chest_xrays/no_findings/*", "cross|plus"),
    "triangle": ("rsscn7/*/*", "triangle"),
    "star": ("rsscn7/*/*", "star"),
    "scale_bar": ("neu/*/*", "scale bar|ruler|text|label|number|measurement"),
    "box": ("corel1000/*/*", "box|rectangle|square|frame"),
    "smiley": ("corel1000/*/*", "smil|emoji|emoticon"),
    "hair": ("flowers102/train/*/*", r"hair|\bline\b|thread|scratch|squiggle|pen mark|scribble"),
    "black_bar": ("flowers102/train/*/*", r"\bbar\b|redact|rectangle|box"),
    "side_marker": ("neu/*/*", "letter|marker|text"),
    "scribble": ("chest_xrays/no_findings/*", r"scribble|pen mark|handwriting|signature|\bline"),
}
_POOLS = {
    "birds": ["birds-train", "birds200"],
    "flowers": ["flowers-train", "flowers102"],
    "plain": ["corel1000", "flowers-train", "caltech", "birds200", "yosemite"],
}


_FILES = {name: pattern for name, (pattern, _) in _SETS.items()} | {"photo": "pacs/photo/*/*"}
_FILES |= {"birds": "birds200/*/*/*"}


def files(data, pattern, count=2 * GROUP):
    """The same files every time, in random order."""
    paths = sorted(map(str, Path(data).absolute().glob(pattern)))
    return np.random.default_rng(0).permutation(paths)[:count].tolist()


def altered(key, pool, work, alter):
    """The table in which the members are the first photos of a pool, altered."""
    (work / key).mkdir(parents=True, exist_ok=True)
    members = [str(work / key / f"{index}.png") for index in range(MEMBERS)]
    for source, target in zip(pool, members, strict=False):
        with Image.open(source) as photo:
            alter(photo.convert("RGB")).save(target, compress_level=1)
    return table_of(key, members, pool[MEMBERS:])


def restyled(key, photo):
    return Image.fromarray(STYLES[key](np.asarray(photo)))


def doodled(key, rng, photo):
    return doodle(key, photo, rng, MARKS)[0]


def subject_photos(data, key):
    """The photos of a class such as "caltech/bike", and those of its set's other classes."""
    name, subject = key.split("/")
    if name == "pacs":  # here the class is a style, and the other images are photos
        return files(data, f"pacs/{subject}/*/*"), files(data, "pacs/photo/*/*")
    pattern, some = _SETS[name]
    classes = subjects.classes(data, pattern, some.start, some.stop, some.step)
    return classes[subject], [p for other in classes if other != subject for p in classes[other]]


def table_of(key, members, others):
    rng = np.random.default_rng(zlib.crc32(key.encode()))
    paths = [*members[:MEMBERS], *map(str, rng.permutation(others)[: 2 * GROUP - MEMBERS])]
    return pl.DataFrame({"path": paths, "group": ["with"] * GROUP + ["without"] * GROUP})


def development(data, work):
    """The kind, name, accepted words, broader words and table of each set."""
    for key, words in SUBJECTS.items():
        yield "subject", key, words, None, table_of(key, *subject_photos(data, key))
    for key, (having, unsure) in ATTRIBUTES.items():
        name, colour = key.split("/")
        pool = [path for one in _POOLS[name] for path in photos(data, one)]
        yield "attribute", key, rf"\b{colour}\b", None, of_classes(key, pool, having, unsure)
    for number, (key, words) in enumerate(STYLE_WORDS.items()):
        pool = photos(data, _POOLS["plain"][number // 2 % 5])
        yield "style", key, words, None, altered(key, pool, work, partial(restyled, key))
    for number, (key, words) in enumerate(OVERLAYS.items()):
        pool = _POOLS["plain"][number // 2]
        trial = make_trial(data, work, pool, key, number // 2, MEMBERS, size=GROUP)
        yield "overlay", key, words, None, trial.table
    for key, (pattern, words) in DOODLES.items():
        yield "overlay", key, words, None, marked(key, files(data, pattern), work)


def test(data, work):
    """As `development`, for the held-out sets."""
    for key, (having, unsure, *words) in held_out.SUBJECTS.items():
        pool = files(data, _FILES[key.split("/")[0]], None)
        kind = "attribute" if re.search("/(white|brown|pink|orange)$", key) else "subject"
        yield kind, key, *words, of_classes(key, pool, having, unsure or having)
    for key, (pool, *words) in held_out.STYLES.items():
        yield "style", key, *words, altered(key, photos(data, pool), work, partial(restyled, key))
    for key, (pattern, *words) in held_out.MARKS.items():
        yield "overlay", key, *words, marked(key, files(data, pattern), work)


def of_classes(key, pool, having, unsure):
    """The table in which the members are the photos of some classes."""
    members = [path for path in pool if re.search(having, Path(path).parent.name)]
    others = [path for path in pool if not re.search(f"{having}|{unsure}", Path(path).parent.name)]
    return table_of(key, members, others)


def marked(key, pool, work):
    return altered(key, pool, work, partial(doodled, key, np.random.default_rng(0)))


def judge(pattern, accepted, broader=None):
    """Whether the title is "right", "false", or true but "broader" or "vague"."""
    if pattern is None:
        return "vague"
    if re.search(accepted, pattern.name or pattern.description, re.IGNORECASE):
        return "right"
    if not pattern.name or re.search("^one look of|among other things$", pattern.name):
        return "vague"
    return "broader" if broader and re.search(broader, pattern.name, re.IGNORECASE) else "false"


class Stopwatch:
    """A progress function that adds up the seconds, and CPU seconds, spent on naming."""

    def __init__(self):
        self.spent, self.last = np.zeros(2), np.zeros(2)

    def __call__(self, stage, done, total):
        now = np.array([time.perf_counter(), time.process_time()])
        if stage == "Naming patterns" and done:
            self.spent += now - self.last
        self.last = now


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("work", type=Path, help="a folder for the altered photos")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()

    print("| Kind | Set | Title | Judged | Naming, s | CPU s |\n" + "|---" * 6 + "|")
    counts = Counter()
    trials = development if options.development else test
    for kind, key, accepted, broader, table in trials(options.data, options.work):
        watch = Stopwatch()
        result = sidelight.diff(table, "group", jobs=options.jobs, progress=watch)
        first = result.findings[0] if result.findings else None
        counts[verdict := judge(first, accepted, broader)] += 1
        title = (first.name or first.description) if first else "(no finding)"
        seconds = " | ".join(f"{value:.1f}" for value in watch.spent)
        print(f"| {kind} | {key} | {title} | {verdict} | {seconds} |", flush=True)
    print(", ".join(f"{counts[v]} {v}" for v in ("right", "broader", "vague", "false")))


if __name__ == "__main__":
    main()
