"""The next steps of one series, by support vector regression (after Tang)."""
