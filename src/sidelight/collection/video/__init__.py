"""Videos as shots and keyframes."""
