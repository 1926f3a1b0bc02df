"""From files to the store: find them, run the merge job, and write what it counted."""
