"""Oil leaks in colour photos."""
