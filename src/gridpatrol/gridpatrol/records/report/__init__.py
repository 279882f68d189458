"""The inspection report, and the readings as CSV."""
