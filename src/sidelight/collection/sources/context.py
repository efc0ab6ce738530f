"""What a reader is given beside its files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from sidelight.collection import files
from sidelight.collection.annotations.names import ClassNames, find_names
from sidelight.collection.sources.locating import Locator
from sidelight.collection.sources.part import Part


@dataclass
class Context:
    """The source that is being read.

    Attributes
    ----------
    root : its folder; None for data in memory.
    template : the user's `--path`.
    pictures : the images and videos of a folder that was searched for files which describe them.
        None if the user named the file, which must then be readable.
    problems : where readers note what they could not read, with its file and line.
    """

    root: str | None = None
    template: str | None = None
    pictures: Sequence[str] | None = None
    problems: list[str] = field(default_factory=list)
    _names: dict[str, ClassNames] = field(default_factory=dict)

    @property
    def searched(self) -> bool:
        return self.pictures is not None

    def locator(self, table: str, folder: str | None = None) -> Locator:
        """For the paths in a table's file, which start from `folder` or else from its own."""
        pictures = self.pictures

        def under(root: str) -> Iterator[str]:
            return (path for path in pictures or () if files.is_within(path, root))

        folder = folder or files.split(table)[0]
        return Locator(folder, files.printable(table), None if pictures is None else under)

    def class_names(self, path: str) -> ClassNames:
        """The names that go with a file of annotations."""
        folder = files.split(path)[0]
        if folder not in self._names:
            self._names[folder] = find_names(folder, self.root or folder, self.problems)
        return self._names[folder]

    def note(self, path: str, problem: object) -> None:
        self.problems.append(f"{files.printable(path)}: {problem}")


Read = Callable[[Sequence[str], Context], Iterator[Part]]
"""Reads all of a source's files of one format. Those that prove to be of another give nothing."""
