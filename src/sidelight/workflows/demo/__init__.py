"""`demo`: a drawn collection with known differences."""
