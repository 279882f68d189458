"""What RViz shows."""
