"""Grey relational screening, and a classifier on the columns that pass it (Liu and Zhao)."""
