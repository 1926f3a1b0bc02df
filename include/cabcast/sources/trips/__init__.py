"""Trip logs and count tables."""
