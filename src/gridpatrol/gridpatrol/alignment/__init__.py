"""Aligns a frame with the reference picture of its inspection point."""
