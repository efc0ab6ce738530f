"""Files, tables and videos to items with side information."""

from sidelight.collection.collection import Collection
from sidelight.collection.decoding import content_key, decode
from sidelight.collection.grouping import Grouping
from sidelight.collection.item import Item
from sidelight.collection.sources import read_collection

__all__ = ["Collection", "Grouping", "Item", "content_key", "decode", "read_collection"]
