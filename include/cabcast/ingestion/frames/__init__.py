"""A DataFrame as the demand that a model learns from, by the rules of a file."""
