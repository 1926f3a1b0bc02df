"""`forecast` and `validate` on a DataFrame, by way of a store that lasts for one call."""
