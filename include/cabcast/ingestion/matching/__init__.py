"""Which rows of a load are stored already, found by queries. docs/store.md has the rules.

The queries share four relations: `incoming` has the load's rows, `near` the stored records of its
days, `pairs` the rows that are found to be stored ones, and `withdrawn` the records that must go.
"""
