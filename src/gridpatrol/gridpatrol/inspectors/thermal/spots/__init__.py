"""Hot spots, from the image alone."""
