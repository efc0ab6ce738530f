import json
import unicodedata
from datetime import date

import pandas as pd
import polars as pl
import pytest

from sidelight.collection import read_collection
from sidelight.collection.sources import limits
from sidelight.exceptions import InputError

FILES = ["a/1.jpg", "a/é.jpg", "b/3.jpg"]
SITES = ["007", "NA", "x, y"]
CLEAN = 'path,site name\na/1.jpg,007\na/é.jpg,NA\nb/3.jpg,"x, y"\n'


@pytest.fixture
def table(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def table(text, name="photos.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return table


def labels(collection, key=None):
    grouping = collection.grouping(key)
    return [[*grouping.names, None][code] for code in grouping.codes]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\npath;site name\na/1.jpg;007\na/é.jpg;NA\nb/3.jpg;x, y",
        "path\tsite name\na/1.jpg\t007\na/é.jpg\tNA\nb/3.jpg\tx, y",
        CLEAN.replace("path,site name", " Path , Site_Name "),
        CLEAN.replace("path", "File Name"),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        'Photos, "spring\nFile,\n\n' + CLEAN + "Total,3\n",
        CLEAN + CLEAN,
        CLEAN.replace("/", "\\"),
        CLEAN.replace("a/", "C:\\Users\\me\\a\\").replace("b/", "/mnt/old/b/"),
        CLEAN.replace("a/", "").replace("b/3.jpg", "3"),
        CLEAN.replace("jpg", "JPG").replace("a/1", "A/1"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace(",007", " , 007 ").replace("x, y", "x,\u00a0y"),
    ],
)
def test_saved_by_a_spreadsheet(table, tmp_path, text):
    collection = read_collection(table(text))
    assert [item.path for item in collection.items] == [str(tmp_path / name) for name in FILES]
    assert not any(item.fault for item in collection.items)
    assert labels(collection, "Site Name") == SITES
    assert labels(collection, "folder") == ["a", "a", "b"]


def test_every_kind_of_table_agrees(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = [date(2020, 1, 2), None, date(2021, 3, 4)]
    columns = {"Path": FILES, "site": SITES, "n": [1, None, 10], "date": days}
    frame = pl.DataFrame(columns)
    frame.write_parquet("t.parquet")
    frame.write_csv("t.TSV", separator="\t")
    frame.write_ndjson("t.jsonl")
    pandas = pd.DataFrame(columns).astype({"date": "datetime64[ns]", "site": "category"})
    pandas.to_csv("indexed.csv")
    frames = [frame, frame.lazy(), pandas, pandas.set_index("Path"), pandas.convert_dtypes()]
    for source in ["t.parquet", "t.TSV", "t.jsonl", *frames, columns, frame.to_dicts()]:
        collection = read_collection(source)
        assert list(collection.columns) == ["site", "n", "date"]
        assert labels(collection, "site") == SITES
        assert labels(collection, "n") == ["1", None, "10"]
        assert labels(collection, "date") == ["2020-01-02", None, "2021-03-04"]
    assert list(read_collection("indexed.csv").columns) == ["site", "n", "date"]


def test_a_missing_file_is_a_fault_of_its_group(table):
    collection = read_collection(table("path,label\na/1.jpg,x\nb/1.jpg,y\n,z\n"))
    assert [item.fault for item in collection.items] == [None, "the file does not exist"]
    assert labels(collection) == ["x", "y"]
    assert [entry["reason"] for entry in collection.skipped] == ["row 3 has no path"]


def test_repeated_rows_are_one_image_and_a_disputed_value_is_unknown(table):
    collection = read_collection(
        table("path,u,v,w\na/1.jpg,x,1,\nb/3.jpg,y,2,q\n./a/1.jpg,x,3,p\n")
    )
    assert [labels(collection, key) for key in "uvw"] == [["x", "y"], [None, "2"], ["p", "q"]]
    assert labels(collection, ["k", "l", "k"]) == ["k", "l"]


def test_several_tables(table):
    train = table("path,Label,source\na/1.jpg,cat,web\na/é.jpg,dog,lab\n", "train.csv")
    prod = table("label,path\ndog,b/3.jpg\n", "prod.csv")
    collection = read_collection([train, prod])
    assert labels(collection) == ["train", "train", "prod"]
    assert labels(collection, "label") == ["cat", "dog", "dog"]
    assert labels(collection, "source") == ["web", "lab", "prod"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (
            "name,site\n9.jpg,x",
            "needs a 'path' column, or another that names files .* it has name, site",
        ),
        ("path,site\n", "no rows"),
        ("path\nx/9.jpg\n", "none of the files .* exists"),
        ("path,site\na/1.jpg,x\nb/3.jpg,x, y\n", "line 3 .* has 3 cells"),
        ('path,site\na/1.jpg,"x\nb/3.jpg,y\n', "line 2 .* quotes"),
        ("path,site,Site\na/1.jpg,x,y\n", "two different columns named 'site'"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(table, content, message):
    with pytest.raises(InputError, match=message):
        read_collection(table(content))


def test_bad_json_and_parquet(table):
    with pytest.raises(InputError, match=r"line 2 .* not JSON"):
        read_collection(table(json.dumps({"path": "a/1.jpg"}) + "\n{oops", "t.jsonl"))
    with pytest.raises(InputError, match="not a readable Parquet"):
        read_collection(table("oops", "t.parquet"))


def test_a_name_that_matches_two_files_is_refused(table, tmp_path):
    (tmp_path / "b/1.jpg").touch()
    with pytest.raises(InputError, match=r"'1\.jpg' .* matches 2 files"):
        read_collection(table("path\n1.jpg\n"))


def test_two_foreign_paths_are_not_taken_for_one_file(table):
    with pytest.raises(InputError, match="both could mean"):
        read_collection(table("path\nD:/x/a/1.jpg\nD:/y/a/1.jpg\n"))


def test_limit_on_rows(table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGES", 2)
    with pytest.raises(InputError, match="more than 2 images or rows"):
        read_collection(table(CLEAN))


def test_a_missing_file_keeps_its_group_in_a_table_of_bare_names(tmp_path, save):
    save("images/x1.png")
    (tmp_path / "t.csv").write_text("path,label\nx1,a\nx2,b\n")
    collection = read_collection(tmp_path / "t.csv")
    assert collection.grouping().names == ["a", "b"]
    assert collection.items[1].fault == "the file does not exist"
