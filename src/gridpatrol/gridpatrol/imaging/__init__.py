"""Frames, and the cameras, files, videos and bags that they come from."""
