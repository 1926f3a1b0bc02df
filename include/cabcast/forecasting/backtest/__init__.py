"""Scores of a frozen model on days that it has not seen."""
