"""The back-propagation network that corrects the baseline, and the rows that it learns from."""
