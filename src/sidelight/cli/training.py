"""``sidelight train``, ``predict``, ``encode``, ``evaluate`` and ``words``."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from sidelight.cli import options
from sidelight.cli.terminal import print_json, print_skipped, print_text, progress_bars

if TYPE_CHECKING:
    import polars as pl

    from sidelight.execution.runtime import RuntimeOptions

app = typer.Typer()

_CLASSES_SHOWN = 20

Saved = Annotated[str, Argument(metavar="MODEL", help="A folder that `sidelight train` wrote.")]
Label = Annotated[str | None, Option(metavar="KEY", help="What gives each image's class.")]
Table = Annotated[str, Option(metavar="FILE", help="A .csv, .tsv or .parquet file to write.")]


@app.command()
def train(
    sources: options.Sources,
    out: Annotated[str, Option(metavar="MODEL", help="The folder to write the model to.")],
    label: Label = None,
    by: options.By = None,
    weights: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A table of each image's path and weight, such as `sidelight balance` writes.",
        ),
    ] = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="portmanteau, late-fusion, early-fusion or attention, on local cues; d2c2,"
            " d2c2-unique, d2c2-common, bow or bow-max, on regions.",
        ),
    ] = "portmanteau",
    words: Annotated[
        int | None,
        Option(metavar="N", help="Vocabulary size. The default is 500, or 200 on regions."),
    ] = None,
    cues: Annotated[
        str | None,
        Option(
            metavar="NAMES",
            help="'classic' (nothing is downloaded), 'deep', or cue names with commas between."
            " The default is 'deep' or, on regions, both kinds.",
        ),
    ] = None,
    backbone: options.Backbone = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    pixel_range: options.PixelRange = None,
    bands: options.Bands = None,
    force: options.Force = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Learn a vocabulary of visual words and a classifier."""
    from sidelight.store.models import check_destination
    from sidelight.workflows.classify import training

    check_destination(out, force=force, cache=cache)
    with progress_bars() as progress:
        model = training.train(
            sources,
            label,
            by=by or None,
            weights=weights,
            method=method,
            words=words,
            cues=cues,
            backbone=backbone,
            exclude=exclude,
            path=path,
            pixel_range=pixel_range,
            bands=bands,
            seed=seed,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    model.save(out, force=force)
    summary = model.summary()
    others = f", with {summary['unlabelled']:,} unlabelled" if summary["unlabelled"] else ""
    _finish(
        summary | {"out": out, "skipped": model.skipped, "notes": model.notes},
        json,
        f"Trained {method} on {sum(summary['images']):,} images of {len(model.classes):,} classes"
        f"{others}, and wrote {out}",
    )


@app.command()
def predict(
    model: Saved,
    sources: options.Sources,
    out: Table,
    scores: Annotated[bool, Option("--scores", help="Add a column for every class.")] = False,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    force: options.Force = False,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Write each image's predicted class."""
    from sidelight.store.tables import check_table_destination
    from sidelight.workflows.classify.model import load_model

    check_table_destination(out, sources, force)
    with progress_bars() as progress:
        runtime = _runtime(jobs, device, cache, cluster, progress)
        loaded = load_model(model)
        collection = loaded.open(sources, exclude=exclude, path=path, **runtime)
        table = loaded.predict(collection, scores=scores, **runtime)
    _write(table, collection.notes, out, force, json)


@app.command()
def encode(
    model: Saved,
    sources: options.Sources,
    out: Table,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    force: options.Force = False,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Write each image's words, as features for a classifier of your own."""
    from sidelight.store.tables import check_table_destination
    from sidelight.workflows.classify.model import load_model

    check_table_destination(out, sources, force)
    with progress_bars() as progress:
        runtime = _runtime(jobs, device, cache, cluster, progress)
        loaded = load_model(model)
        collection = loaded.open(sources, exclude=exclude, path=path, **runtime)
        table = loaded.encode(collection, **runtime)
    _write(table, collection.notes, out, force, json)


@app.command()
def evaluate(
    model: Saved,
    sources: options.Sources,
    label: Label = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="A folder for each class's results and the confusion plot."),
    ] = None,
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    force: options.Force = False,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Measure a model on labelled images."""
    from sidelight.workflows.classify.evaluation import check_destination
    from sidelight.workflows.classify.model import load_model

    if out is not None:
        check_destination(out, force=force, cache=cache)
    with progress_bars() as progress:
        result = load_model(model).evaluate(
            sources,
            label,
            exclude=exclude,
            path=path,
            jobs=jobs,
            device=device,
            cache=cache,
            cluster=cluster,
            progress=progress,
        )
    summary = result.summary()
    lines = [
        f"Accuracy {result.accuracy:.1%}, mean class accuracy {result.mean_class_accuracy:.1%},"
        f" MAP {result.map:.3f}, on {summary['images']:,} images.",
        "",
        "Accuracy     AP  Images  Class",
    ]
    weakest = sorted(summary["classes"], key=lambda row: row["accuracy"])
    for row in weakest[:_CLASSES_SHOWN]:
        mistake = f" (taken for {row['mistaken_for']})" if row["mistaken_for"] else ""
        lines.append(
            f"{row['accuracy']:8.1%}{row['ap']:7.3f}{row['images']:8,}  {row['class']}{mistake}"
        )
    if len(weakest) > _CLASSES_SHOWN:
        lines.append(f"... and {len(weakest) - _CLASSES_SHOWN:,} classes that do at least as well.")
    if result.seen_in_training:
        others = result.unseen_accuracy
        outlook = (
            "Expect less on new ones."
            if others is None
            else f"On the others, accuracy is {others:.1%}."
        )
        lines.insert(
            1,
            f"{result.seen_in_training:,} of these images were used in training, counting"
            f" copies. {outlook}",
        )
    if out is None:
        lines.append("Add --out DIR for every class's results and a confusion plot.")
    else:
        result.save(out, force=force)
        lines.append(f"Wrote {out}")
    _finish(summary, json, *lines)


@app.command()
def words(
    model: Saved,
    sources: options.Sources,
    out: Annotated[str, Option(metavar="FILE", help="The .html page to write.")],
    exclude: options.Exclude = None,
    path: options.PathTemplate = None,
    force: options.Force = False,
    jobs: options.Jobs = None,
    device: options.Device = "cpu",
    cache: options.Cache = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Show a model's most telling words, and where the evidence lies in images."""
    from sidelight.workflows.classify.model import load_model
    from sidelight.workflows.classify.word_maps import check_page_destination

    check_page_destination(out, force)
    with progress_bars() as progress:
        runtime = _runtime(jobs, device, cache, cluster, progress)
        loaded = load_model(model)
        collection = loaded.open(sources, exclude=exclude, path=path, **runtime)
        summary = loaded.write_words(collection, out, force=force, **runtime)
    _finish(summary | {"out": out}, json, f"Wrote {out}")


def _runtime(
    jobs: int | None, device: str, cache: str | None, cluster: str | None, progress: Any
) -> "RuntimeOptions":
    return {
        "jobs": jobs,
        "device": device,
        "cache": cache,
        "cluster": cluster,
        "progress": progress,
    }


def _write(
    table: "pl.DataFrame", notes: tuple[str, ...], out: str, force: bool, json: bool
) -> None:
    """Write the rows of the images that could be read, and report the others."""
    from sidelight.store.tables import write_table

    read = table["skipped"].is_null()
    write_table(table.filter(read).drop("skipped"), out, force)
    skipped = table.filter(~read).select("path", reason="skipped").to_dicts()
    summary = {"images": int(read.sum()), "out": out, "skipped": skipped, "notes": list(notes)}
    _finish(summary, json, f"Wrote {summary['images']:,} rows to {out}")


def _finish(summary: dict[str, Any], json: bool, *lines: str) -> None:
    if json:
        print_json(summary)
        return
    for line in [*lines, *summary["notes"]]:
        print_text(line)
    print_skipped(summary["skipped"])
