"""Detectors made from what a user asks for, without the groups: an example, or labels."""
