"""Weather files, in any of the usual forms and units."""
