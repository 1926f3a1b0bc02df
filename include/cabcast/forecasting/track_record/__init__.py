"""Forecasts as they were issued, and their scores against what then happened."""
