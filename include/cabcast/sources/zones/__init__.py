"""Zones' ids, names and shapes."""
