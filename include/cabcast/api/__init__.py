"""One function for each command. The CLI and the DAGs call these, as any Python program can."""
