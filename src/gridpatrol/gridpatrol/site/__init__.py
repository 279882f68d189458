"""What a site file says, and editing it."""
