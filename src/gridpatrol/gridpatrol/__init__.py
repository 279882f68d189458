"""Substation inspection: thermal faults and oil leaks, found and graded."""

__version__ = "0.1.0"
