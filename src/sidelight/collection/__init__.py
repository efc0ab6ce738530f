"""Files, tables and videos to items with side information."""
