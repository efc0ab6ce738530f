"""Files, tables and videos to items with side information."""

from sidelight.collection.collection import Collection
from sidelight.collection.decoding import content_key, decode
from sidelight.collection.digests import Memo
from sidelight.collection.grouping import Grouping
from sidelight.collection.item import Item
from sidelight.collection.sources import read_collection
from sidelight.collection.summaries import KeySummary, summarise_keys

__all__ = [
    "Collection",
    "Grouping",
    "Item",
    "KeySummary",
    "Memo",
    "content_key",
    "decode",
    "read_collection",
    "summarise_keys",
]
