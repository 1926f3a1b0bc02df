"""What every stage shares: errors, limits, time, zone ids, and the arrays that stages pass on."""
