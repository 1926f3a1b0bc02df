"""The Gaussian process over days that gives each zone's baseline forecast."""
