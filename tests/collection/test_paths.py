"""Tables whose paths do not resolve as typed."""

from pathlib import Path

import pytest
import xlsxwriter

from sidelight.collection import Reading, read_collection
from sidelight.exceptions import InputError


@pytest.fixture
def found(tmp_path):
    """Make some files and a table, and give the files that its rows mean."""

    def found(names, text, table="t.csv", source=None, **options):
        for name in [*names.split(), table]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        (tmp_path / table).write_text(text.replace(" ", "\n"))
        items = read_collection(tmp_path / (source or table), **options).items
        paths = (Path(item.path).relative_to(tmp_path).as_posix() for item in items)
        return " ".join("-" if item.fault else p for item, p in zip(items, paths, strict=True))

    return found


@pytest.mark.parametrize(
    ("names", "text", "table"),
    [
        ("img/x1.jpg img/x2.png", "image_id,label x1,a x2,b", "t.csv"),
        ("img/1.jpg img/2.jpg img/0.jpg", "label,id 0,1 1,2 0,0", "t.csv"),
        ("img/1.2.3.dcm img/1.2.4.dcm", "uid;label 1.2.3;a 1.2.4;b", "t.csv"),
        ("v1/p1/v.jpg v1/p2/v.jpg", "Path v1/p1/v.jpg v1/p2/v.jpg", "v1/t.csv"),
        ("x/p1/v.jpg x/p2/v.jpg", "path p1/v.jpg p2/v", "t.csv"),
        ("a/1.jpg b/1.jpg", "Folder,File a,1.jpg b,1.jpg", "t.csv"),
        ("img/1.jpg img/2.jpg", "file 1.jpg img/2.jpg", "annotations/t.csv"),
        ("a/1.jpg 1.jpg", "path /old/a/1.jpg /old/1.jpg", "t.csv"),
    ],
)
def test_one_rule_finds_the_files(found, names, text, table):
    assert found(names, text, table) == names


def test_a_table_means_the_files_of_its_own_split(found):
    names = "train_images/1.jpg test_images/1.jpg"
    assert found(names, "id 1", "test.csv") == "test_images/1.jpg"


@pytest.mark.parametrize("typed", ["b/1.jpg", "test/a/1.jpg"])
def test_a_missing_file_is_not_taken_for_its_namesake(found, typed):
    assert found("train/a/1.jpg b/2.jpg", f"path b/2.jpg {typed}") == "b/2.jpg -"


def test_a_template_settles_what_is_ambiguous(found):
    names, text = "s1/1.jpg s2/1.jpg", "Site,Image-ID 1,1 2,1"
    with pytest.raises(InputError, match="--path"):
        found(names, text)
    assert found(names, text, path="s{Site}/{image id}.jpg") == names
    with pytest.raises(InputError, match=r"--path needs a column 'name'.* has site, image_id"):
        found(names, text, path="{site}/{name}")
    with pytest.raises(InputError, match="a template such as"):
        Reading.parse(path="{site/{name}")


def test_two_columns_of_files_need_a_choice(found):
    names, text = "l1.jpg r1.jpg", "left,right l1.jpg,r1.jpg"
    with pytest.raises(InputError, match=r"'left' and 'right' .* choose with --path"):
        found(names, text)
    assert found(names, text, path="Right") == "r1.jpg"


def test_a_workbook(tmp_path, save):
    save("img/007.jpg"), save("img/8.jpg")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write(0, 0, "About these data")
        sheet, day = book.add_worksheet(), book.add_format({"num_format": "dd/mm/yyyy"})
        sheet.write(0, 1, "Photos")
        for row, cells in enumerate([("ID", "Site", "Date"), ("007", "NA"), (8, 2.5)], 2):
            sheet.write_row(row, 1, cells)
        sheet.write_number(3, 3, 43832, day)
    collection = read_collection(tmp_path / "t.xlsx")
    assert [Path(item.path).name for item in collection.items] == ["007.jpg", "8.jpg"]
    assert collection.columns == {"site": ["NA", "2.5"], "date": ["2020-01-02", None]}


def test_a_folder_gains_the_keys_of_its_tables_but_keeps_its_images_and_groups(tmp_path, save):
    for name in ("a/1", "a/2", "b/3", "b/4"):
        save(f"{name}.jpg")
    (tmp_path / "t.csv").write_text("id,label,x0,y0,x1,y1\n1,x,0,0,9,9\n2,y,0,0,9,9\n3,x,0,0,9,9\n")
    (tmp_path / "sample_submission.csv").write_text("id,label\n4,x\n")
    (tmp_path / "prices.csv").write_text("what,price\ntea,30\n")
    (tmp_path / "torn.csv").write_text("path,u\na/1.jpg,1,2\n")
    collection = read_collection(tmp_path)
    assert collection.grouping().names == ["a", "b"]
    assert collection.grouping("label").codes.tolist() == [0, 1, 0, -1]
    assert not any(item.regions or item.fault for item in collection.items)
    assert "line 2 of" in collection.notes[0] and "prices" not in str(collection.notes)
