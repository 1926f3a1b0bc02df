"""The next hours of every zone: a network that corrects the day-ahead forecast."""
