"""Splitting a picture into regions and spots."""
