"""Runs the benchmarks, and writes their rows into the table of docs/speed.md.

python -m benchmarks [TOPIC...]
"""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.comparison import Comparison

TOPICS = (
    "ingest",
    "ingest_log",
    "training",
    "commands",
    "scaling",
    "clustering",
    "paper_scale",
    "hadoop_merge",
)
PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
HEAD = [
    "| Topic | Work | cabcast | Against | Its time | Ratio | Target | Note |",
    "| --- | --- | ---: | --- | ---: | ---: | ---: | --- |",
]


def format_row(topic: str, row: Comparison) -> str:
    target = "" if row.target is None else f"{row.target:.2g}×"
    missed = ", missed" if row.target and row.ratio < row.target else ""
    times = f"{row.seconds:.3g} s | {row.peer} | {row.peer_seconds:.3g} s"
    return f"| {topic} | {row.work} | {times} | {row.ratio:.2f}× | {target}{missed} | {row.note} |"


def replace_rows(topic: str, rows: list[str]) -> None:
    lines = PAGE.read_text().splitlines()
    start = lines.index(HEAD[0]) + len(HEAD)
    end = next((n for n in range(start, len(lines)) if not lines[n].startswith("|")), len(lines))
    table = [line for line in lines[start:end] if not line.startswith(f"| {topic} |")] + rows
    lines[start:end] = sorted(table, key=lambda line: TOPICS.index(line.split(" | ")[0][2:]))
    PAGE.write_text("\n".join(lines) + "\n")


def main(topics: list[str]) -> None:
    if unknown := set(topics) - set(TOPICS):
        sys.exit(f"No such topic: {', '.join(unknown)}. Choose from {', '.join(TOPICS)}.")
    for topic in topics or TOPICS:
        rows = [format_row(topic, row) for row in import_module(f"benchmarks.{topic}").measure()]
        print("\n".join(rows), flush=True)
        replace_rows(topic, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
