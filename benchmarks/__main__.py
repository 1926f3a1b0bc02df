"""Runs the benchmarks, and writes their rows into the tables of docs/speed.md.

python -m benchmarks [TOPIC...]
"""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.comparison import Comparison, Timing

TOPICS = (
    "ingest",
    "ingest_log",
    "training",
    "commands",
    "dispatch",
    "scaling",
    "clustering",
    "paper_scale",
    "hadoop_merge",
)
PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
HEADS = {
    Comparison: "| Topic | Work | cabcast | Peer | Its time | Ratio | Note |",
    Timing: "| Topic | Command | CLI | Python | Airflow task | Memory |",
}


def format_row(topic: str, row: Comparison | Timing) -> str:
    if isinstance(row, Comparison):
        rest = row.peer, f"{row.peer_seconds:.3g} s", f"{row.ratio:.1f}×", row.note
    else:
        others = (
            f"{each:.2f} s" if each else "" for each in (row.python_seconds, row.task_seconds)
        )
        rest = *others, f"{row.megabytes:,} MB"
    return f"| {' | '.join([topic, row.work, f'{row.seconds:.3g} s', *rest])} |"


def replace_rows(head: str, topic: str, rows: list[str]) -> None:
    lines = PAGE.read_text().splitlines()
    start = lines.index(head) + 2
    end = next((n for n in range(start, len(lines)) if not lines[n].startswith("|")), len(lines))
    table = [line for line in lines[start:end] if not line.startswith(f"| {topic} |")] + rows
    lines[start:end] = sorted(table, key=lambda line: TOPICS.index(line.split(" | ")[0][2:]))
    PAGE.write_text("\n".join(lines) + "\n")


def main(topics: list[str]) -> None:
    if unknown := set(topics) - set(TOPICS):
        sys.exit(f"No such topic: {', '.join(unknown)}. Choose from {', '.join(TOPICS)}.")
    for topic in topics or TOPICS:
        found = import_module(f"benchmarks.{topic}").measure()
        for kind, head in HEADS.items():
            rows = [format_row(topic, row) for row in found if isinstance(row, kind)]
            print(*rows, sep="\n", flush=True)
            replace_rows(head, topic, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
