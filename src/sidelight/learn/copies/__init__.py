"""Finding the images that are not independent observations."""
