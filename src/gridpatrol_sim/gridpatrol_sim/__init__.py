"""Rendered substation scenes, for gridpatrol's demo, tests and oil model."""
