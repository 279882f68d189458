"""Getting alerts to people and to other systems."""
