"""Overheating: hot spots, then locate, measure and grade."""
