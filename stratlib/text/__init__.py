"""Text to bags, vectors and trees; the word space."""
