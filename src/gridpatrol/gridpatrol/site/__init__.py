"""The site file: its model, and loading and editing it."""
