"""Files, tables and videos to items with side information."""

from sidelight.collection.collection import Collection
from sidelight.collection.decode.items import content_key, read_picture
from sidelight.collection.digests import Memo
from sidelight.collection.item import Item
from sidelight.collection.keys.grouping import Grouping
from sidelight.collection.keys.summaries import KeySummary, summarise_keys
from sidelight.collection.reading import Globs, Numbers, Reading
from sidelight.collection.sources.opening import read_collection
from sidelight.collection.sources.registry import register_reader

__all__ = [
    "Collection",
    "Globs",
    "Grouping",
    "Item",
    "KeySummary",
    "Memo",
    "Numbers",
    "Reading",
    "content_key",
    "read_collection",
    "read_picture",
    "register_reader",
    "summarise_keys",
]
