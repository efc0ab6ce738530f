"""What it takes to put a name to a region: an image-text model, and names to choose from."""
