"""Folders, tables and images in memory, read into one collection."""
