"""Assets, inspection points, and reading a visit against what was taught."""
