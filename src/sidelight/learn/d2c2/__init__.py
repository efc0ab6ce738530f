"""D2C2 (Jiang, Xie and Chang): unique and common patterns, and codebooks made of them."""
