"""Oil stains, rendered on real photos and on rendered surfaces."""
