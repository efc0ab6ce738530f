"""A collection's features: extracted once, cached, and stacked into arrays."""
