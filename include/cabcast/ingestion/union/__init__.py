"""The union of the trips in all logs: which rows are the same trip, and what a file withdraws."""
