"""Downloads on their way into the store."""
