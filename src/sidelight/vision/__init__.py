"""Pixels to regions and cues. Nothing here knows an image's group or its neighbours."""
