"""Registers, histories, readings, limits and cases, from the files that offices keep."""
