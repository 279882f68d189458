"""Training, scoring and export of gridpatrol's detectors."""
