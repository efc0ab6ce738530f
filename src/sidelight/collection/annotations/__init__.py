"""What a data set says is in each image: objects and label maps, with their classes."""
