"""Labelled pictures: reading, checking and augmenting them."""
