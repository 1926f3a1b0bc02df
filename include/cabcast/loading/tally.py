"""The account of a source's rows, in words."""

from collections.abc import Mapping


def describe_tally(rows_read: int, set_aside: Mapping[str, int]) -> str:
    total = sum(set_aside.values())
    account = f"{rows_read:,} read = {rows_read - total:,} counted + {total:,} set aside"
    reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in sorted(set_aside.items()))
    return f"{account} ({reasons})" if total else account
