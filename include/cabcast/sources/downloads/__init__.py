"""TLC's files and the weather, from their publishers or from a local folder."""
