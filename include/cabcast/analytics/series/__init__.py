"""One series of values in time, from a file or a live feed."""
