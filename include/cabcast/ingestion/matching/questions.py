"""Where the rows cannot tell, the user is asked. A feed remembers the answer to each question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.ingestion.matching.lacking import select_lacking
from cabcast.ingestion.matching.overlap import Overlap
from cabcast.store import spans
from cabcast.store.catalog import Span
from cabcast.store.record_files import is_within


@dataclass(frozen=True)
class Question:
    """Whether some rows are trips that a feed has already."""

    name: str  # by which the answer is remembered
    difference: str
    overlap: Overlap
    pair: Callable[[], None]  # takes them for the same trips


def explain_question(question: Question, held: Sequence[Span]) -> CabcastError:
    """With the count that each answer would give. `held` is the time that the file covers."""
    overlap, days = question.overlap, spans.round_to_days(held)
    database, before = overlap.database, overlap.paired
    new = database.count(overlap.unpaired_ours)
    question.pair()
    alike = overlap.paired - before
    stored = database.count(f"""
        FROM near WHERE withdrawn_by IS NULL AND pickups IS NULL
            AND ({is_within(days)} OR key IN (SELECT old_key FROM pairs))""")
    replaced = alike + database.count(select_lacking(overlap, held))
    shared = spans.intersect(spans.round_to_days(overlap.feed.seen), days) or days
    return CabcastError(
        f"{overlap.revision.load.source}: {alike:,} of its {overlap.ours.rows:,} rows look like "
        f"trips that the feed {overlap.feed.name} has for "
        f"{spans.describe_days((shared[0][0], shared[-1][1]))}, but {question.difference}, so the "
        f"rows cannot tell. If they are other trips, use {option('add')}: the file's days then "
        f"have {stored + new:,}. If they are the same trips again, use {option('replace')}: "
        f"{stored + new - replaced:,}. The answer is remembered for this feed and question."
    )
