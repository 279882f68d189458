"""Alerts: their lifecycle, matching findings to them, and delivering them."""
