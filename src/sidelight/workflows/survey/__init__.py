"""`survey`: which side information goes with what the images show."""
