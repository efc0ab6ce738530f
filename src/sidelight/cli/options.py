"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Sources = Annotated[
    list[str],
    Argument(
        metavar="SOURCE...", help="Folders, archives, videos, tables, COCO JSON or YOLO YAML."
    ),
]
Result = Annotated[
    Path, Argument(metavar="RESULT", help="Folder that `diff`, `find` or `errors` wrote.")
]
By = Annotated[
    list[str] | None,
    Option(metavar="KEY", help="Side information that makes the groups. Several keys cross."),
]
Unit = Annotated[
    str | None,
    Option(metavar="KEY", help="Images that share this key count once, such as a patient's."),
]
Cues = Annotated[
    str | None,
    Option(
        metavar="NAMES",
        help="'classic' (nothing is downloaded), 'deep', or cue names with commas between."
        " The default is both kinds.",
    ),
]
Detail = Annotated[
    str, Option(metavar="LEVEL", help="'normal', or 'fine' for large images with tiny marks.")
]
Backbone = Annotated[
    str | None,
    Option(metavar="NAME", help="Hugging Face name or folder of the model behind the deep cue."),
]
Ignore = Annotated[
    list[str] | None,
    Option(
        metavar="X0,Y0,X1,Y1",
        help="Area to ignore, in fractions of the frame: 0,0.9,1,1 is a bar along the bottom.",
    ),
]
Exclude = Annotated[
    list[str] | None,
    Option(metavar="GLOB", help="Leave out files or folders that match. May be repeated."),
]
PathTemplate = Annotated[
    str | None,
    Option(
        metavar="COLUMN_OR_TEMPLATE",
        help="A table's column of files, or a template such as '{Folder}/{File}.jpg'.",
    ),
]
Objects = Annotated[
    list[str] | None,
    Option(metavar="CLASS", help="Look only at this class's annotated objects, or at 'all'."),
]
PixelRange = Annotated[
    str | None,
    Option(
        metavar="LOW,HIGH",
        help="Black and white in images of more than 8 bits. By default it is measured.",
    ),
]
Bands = Annotated[
    str | None,
    Option(metavar="R,G,B", help="The bands or channels of a TIFF to compare, counted from 1."),
]
Name = Annotated[
    bool | None,
    Option(
        "--name/--no-name",
        help="Have a local model name the patterns. It does by default with the deep cue.",
        show_default=False,
    ),
]
Vocabulary = Annotated[
    Path | None, Option(metavar="FILE", help="Your own names to choose from, one a line.")
]
NameModel = Annotated[
    str | None, Option(metavar="NAME", help="Name or folder of the SigLIP model for names.")
]
Force = Annotated[
    bool,
    Option("--force", help="Replace --out even if Sidelight did not write it, or it was edited."),
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Jobs = Annotated[int | None, Option(help="Threads to use. The default is one a core.")]
Device = Annotated[str, Option(help="'cpu', or 'cuda' with the torch extra.")]
Cache = Annotated[
    str | None,
    Option(metavar="DIR", help="Feature cache: a folder or fsspec URL. Also SIDELIGHT_CACHE."),
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler.")
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON on standard output.")]
Out = Annotated[Path, Option(metavar="DIR", help="Folder for the result.")]
Csv = Annotated[bool, Option("--csv", help="Also write the matches as CSV.")]
Coco = Annotated[bool, Option("--coco", help="Also write the matches as COCO JSON with masks.")]
