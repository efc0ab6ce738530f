import errno
import os
from pathlib import Path

import pytest

from sidelight.exceptions import InputError
from sidelight.store.atomic import check_replaceable, replace_folder, write_file


def is_ours(folder):
    return (folder / "ours").exists()


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def earlier(tmp_path):
    write_file(tmp_path / "out/ours", b"old")
    return tmp_path / "out"


def test_a_full_disk_leaves_the_old_file_and_no_litter(earlier, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_file(earlier / "ours", b"new")
    assert contents(earlier) == {"ours": "old"}


def test_a_link_is_written_through_and_a_private_file_stays_private(earlier, tmp_path):
    (earlier / "ours").chmod(0o600)
    (tmp_path / "link").symlink_to(earlier / "ours")
    write_file(tmp_path / "link", b"new")
    assert contents(earlier) == {"ours": "new"}
    assert (earlier / "ours").stat().st_mode & 0o777 == 0o600


def test_a_folder_is_not_a_file(earlier):
    with pytest.raises(InputError, match="is a folder"):
        write_file(earlier, b"new")


def test_a_folder_is_replaced_whole(earlier, tmp_path):
    with replace_folder(earlier, is_ours) as folder:
        (folder / "other").write_text("new")
        assert contents(earlier) == {"ours": "old"}
    assert contents(tmp_path) == {"out/other": "new"}


def test_an_interruption_while_filling_keeps_the_earlier_folder(earlier, tmp_path):
    with pytest.raises(KeyboardInterrupt), replace_folder(earlier, is_ours) as folder:
        (folder / "ours").write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"out/ours": "old"}


def test_an_interruption_between_the_renames_puts_it_back(earlier, tmp_path, monkeypatch):
    rename = Path.rename

    def interrupted(self, target):
        if self.suffix == ".partial":
            raise KeyboardInterrupt
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), replace_folder(earlier, is_ours) as folder:
        (folder / "ours").write_text("new")
    assert contents(tmp_path) == {"out/ours": "old"}


def test_files_that_arrive_meanwhile_are_not_overwritten(tmp_path):
    with pytest.raises(InputError, match="other files"), replace_folder(tmp_path / "a", is_ours):
        write_file(tmp_path / "a/thesis", b"mine")
    assert contents(tmp_path) == {"a/thesis": "mine"}


@pytest.mark.parametrize(
    ("path", "message"),
    [("..", "other files"), ("ours", "is a file"), ("ours/a", "writable"), (".", "working folder")],
)
def test_what_cannot_be_replaced_is_refused_early(earlier, monkeypatch, path, message):
    monkeypatch.chdir(earlier)
    with pytest.raises(InputError, match=message):
        check_replaceable(path, is_ours)
