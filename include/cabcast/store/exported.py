"""The results that a store keeps as CSV, read back."""

import io

import pandas as pd

# The apostrophe that keeps a spreadsheet from running a zone's id or name as a formula.
_DISARMED = r"^'(?=[=+\-@])"


def read_exported_csv(content: bytes, times: list[str]) -> pd.DataFrame:
    labels = {f"{end}{label}": str for end in ("", "from_", "to_") for label in ("zone", "name")}
    labels["cab_id"] = str
    rows = pd.read_csv(io.BytesIO(content), dtype=labels, keep_default_na=False, parse_dates=times)
    return rows.replace(dict.fromkeys(labels, _DISARMED), "", regex=True)
