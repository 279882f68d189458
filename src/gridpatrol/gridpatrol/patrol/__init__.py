"""The plan of patrols, and carrying it out."""
