"""Image files to upright 8-bit sRGB pictures."""
