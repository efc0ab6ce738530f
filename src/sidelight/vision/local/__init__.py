"""Local cues: one descriptor at each site of a dense grid, for vocabularies of visual words."""
