"""The merge job: trip logs and count tables become pickups by time and zone."""
