"""Lays a frame over the reference picture of its inspection point."""
