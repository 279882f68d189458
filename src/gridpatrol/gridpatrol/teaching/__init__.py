"""Makes inspection points from frames."""
