"""Writes inspections to the records, from files or from a live camera."""
