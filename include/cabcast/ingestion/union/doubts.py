"""The refusals of a log whose rows cannot tell, each with both readings."""

import numpy as np

from cabcast.core.clock import DAY_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.ingestion.union.matching import Certainty, Match
from cabcast.ingestion.union.pairing import find_within
from cabcast.ingestion.union.restatement import find_replaced
from cabcast.store import spans
from cabcast.store.catalog import Feed, Load
from cabcast.store.records import Records


def explain_doubt(
    load: Load, new: Records, stored: Records, match: Match, feed: Feed
) -> CabcastError:
    met = stored.select(find_within(stored, new))
    is_held = np.isin(np.arange(len(stored)), match.pairs[1])
    days = spans.round_to_days([(load.start, load.end)])
    before = int(np.sum(spans.contain(days, stored.times) | is_held))
    replaced = len(match) + int(find_replaced(new, stored, is_held).sum())
    shared = met.times if len(met) else stored.times[is_held]
    extent = (int(shared.min()) // DAY_SECONDS * DAY_SECONDS, int(shared.max()) + 1)
    kept = "--replace" if match.certainty is Certainty.DISGUISED else "The answer"
    return CabcastError(
        f"{load.source}: {len(match):,} of its {len(new):,} rows look like trips that the feed "
        f"{feed.name} has for {spans.describe_days(extent)}, but {match.doubt}, so the rows "
        f"cannot tell. If they are other trips, use --add: the file's days then have "
        f"{before + len(new) - len(match.by_id[0]):,}. If they are the same trips again, use "
        f"--replace: {before + len(new) - replaced:,}. {kept} is remembered for this feed."
    )


def explain_extract(load: Load, held: int, lacking: int) -> CabcastError:
    return CabcastError(
        f"{load.source} repeats {held:,} stored trips, and lacks the {lacking:,} of other zones or "
        "vehicles in the same time, so the rows cannot tell. If it is only an extract, use --add: "
        f"all {held + lacking:,} stay, and count once. If those trips were wrong, use --replace: "
        f"{held:,} stay."
    )
