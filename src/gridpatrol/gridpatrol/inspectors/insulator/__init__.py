"""Broken and flashed-over insulators in colour photos."""
