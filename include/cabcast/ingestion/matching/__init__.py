"""Which rows of a load are stored already, found by queries. docs/store.md has the rules."""
