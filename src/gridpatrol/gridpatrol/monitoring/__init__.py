"""Imported registers, online sensors and trends."""
