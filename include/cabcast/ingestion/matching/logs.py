"""Enters a trip log: each trip counts once, and none goes unless the user says so."""

from collections.abc import Callable, Sequence
from functools import partial

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.ingestion.matching.chance import measure_agreement
from cabcast.ingestion.matching.feeds import choose_feed, find_namesakes
from cabcast.ingestion.matching.ids import pair_by_id
from cabcast.ingestion.matching.incoming import define_trips
from cabcast.ingestion.matching.lacking import select_lacking
from cabcast.ingestion.matching.lookalikes import find_lookalikes
from cabcast.ingestion.matching.overlap import Overlap, Profile
from cabcast.ingestion.matching.revision import Revision
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.staged_load import StagedLoad
from cabcast.store import spans
from cabcast.store.catalog import Answer, Feed, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import EQUAL_ROWS
from cabcast.store.record_files import is_within

# The trips of a shorter export may all have started within the one before it.
_SHORTEST_DEPOT_SECONDS = 6 * HOUR_SECONDS


def enter_log(writer: FactWriter, staged: StagedLoad, may_skip: bool) -> Outcome | None:
    """None if the file is a stored one in another form, and `may_skip`."""
    names = define_trips(writer, staged)
    revision, load = Revision(writer, staged.load), staged.load
    feeds: dict[int, Feed] = {}
    held: dict[int, list[Span]] = {}
    rows = lacking = 0
    for depot, name in enumerate(names):
        if not (ours := Profile.of(writer.database, f"FROM incoming WHERE depot = {depot}")):
            continue
        own = spans.intersect(load.spans, spans.round_to_days([(load.start, ours.times[1] + 1)]))
        matcher = _Matcher(revision, staged, depot, name, ours, own)
        matcher.match()
        is_renamed = name and not all(feed.is_named for feed in matcher.list_repeated())
        is_plain = may_skip and not (names[1:] or is_renamed or staged.answer == "replace")
        if is_plain and matcher.is_all_paired and revision.is_copy(ours.rows):
            return None
        feed = feeds[depot] = matcher.join_feed()
        held[feed.number] = spans.unite([*held.get(feed.number, []), *own])
        rows, lacking = rows + ours.rows, lacking + matcher.settle_lacking(feed)
    by_depot = [feeds.get(depot, feed) for depot in range(len(names))]
    outcome = revision.write(by_depot, held, rows)
    return outcome + Outcome(known=load.rows_counted - rows, lacking=lacking)


class _Matcher:
    """One depot's rows of a file, set against each feed that they could repeat."""

    def __init__(
        self,
        revision: Revision,
        staged: StagedLoad,
        depot: int,
        name: str | None,
        ours: Profile,
        held: Sequence[Span],
    ) -> None:
        self._revision, self._staged, self._name = revision, staged, name
        self._ours, self._held, self._entry = ours, held, revision.writer.entry
        feeds = [feed for feed in self._entry.feeds if feed.kind == "trips"]
        self._namesakes = find_namesakes(feeds, staged.load.source, name)
        feeds = [f for f in feeds if f in self._namesakes or not (name and f.is_named)]
        feeds.sort(key=lambda feed: feed not in self._namesakes)
        self._overlaps = [Overlap(revision, depot, ours, feed) for feed in feeds]
        self._answered: list[tuple[Feed, str]] = []  # the questions that --add or --replace settled
        self._moves: dict[int, tuple[int, int]] = {}

    @property
    def is_all_paired(self) -> bool:
        return sum(overlap.paired for overlap in self._overlaps) >= self._ours.rows

    def list_repeated(self) -> list[Feed]:
        """With --add, a few trips in common do not make the file that feed's."""
        least = self._ours.rows // 2 if self._staged.answer == "add" else 0
        overlaps = sorted(self._overlaps, key=lambda overlap: -overlap.paired)
        return [overlap.feed for overlap in overlaps if overlap.paired > least]

    def match(self) -> None:
        """What is certain comes first, in every feed, so that no question is asked in vain."""
        changes = [found for overlap in self._overlaps if (found := pair_by_id(overlap))]
        for overlap in self._overlaps:
            self._pair_equal_rows(overlap, may_ask=False)
        for changed in changes:
            changed.pair_corrections()
            pair_moves = partial(changed.pair, "is_moved AND is_alike")
            if are_moves := changed.judge_moves():
                pair_moves()
            elif are_moves is None:
                self._ask(changed.overlap, "moved trips", "they have other times", pair_moves)
            self._moves[changed.overlap.feed.number] = changed.moved, changed.reused
        for overlap in self._overlaps:
            self._pair_equal_rows(overlap, may_ask=True)
        for overlap in self._overlaps:
            for each in () if self._is_settled(overlap) else find_lookalikes(overlap):
                pair = partial(overlap.pair, each.comparison)
                self._ask(overlap, each.question, each.difference, pair)

    def join_feed(self) -> Feed:
        staged, answer = self._staged, self._staged.answer
        busy = [overlap.feed for overlap in self._overlaps if self._runs_beside(overlap)]
        feed = choose_feed(self._entry, staged, self._name, self.list_repeated(), busy)
        for asked, question in self._answered:
            if answer and asked is feed:
                feed.answers[question] = answer
            feed.is_apart |= asked is not feed and answer == "add"
        moved, reused = self._moves.get(feed.number, (0, 0))
        feed.moved_ids, feed.reused_ids = feed.moved_ids + moved, feed.reused_ids + reused
        return feed

    def settle_lacking(self, feed: Feed) -> int:
        """Gives the number that stay."""
        for overlap in self._overlaps:
            if overlap.feed is feed and overlap.theirs.rows > overlap.paired:
                if self._staged.answer == "replace":
                    self._revision.withdraw(select_lacking(overlap, self._held))
                elif overlap.paired:
                    return overlap.database.count(select_lacking(overlap, self._held))
        return 0

    def _is_settled(self, overlap: Overlap) -> bool:
        return overlap.is_settled or self.is_all_paired

    def _pair_equal_rows(self, overlap: Overlap, may_ask: bool) -> None:
        for comparison in overlap.list_comparisons(by_id=False):
            if self._is_settled(overlap):
                return
            may_ask &= not overlap.is_other_counter
            agreement = None if overlap.paired else measure_agreement(overlap, comparison)
            if agreement is None or agreement.is_significant:
                overlap.pair(comparison)
            elif may_ask and agreement.is_ambiguous:
                difference = "different trips have equal rows in these logs"
                self._ask(overlap, EQUAL_ROWS, difference, partial(overlap.pair, comparison))
            elif may_ask and agreement.is_seam:
                overlap.pair(comparison)

    def _ask(
        self, overlap: Overlap, question: str, difference: str, pair: Callable[[], None]
    ) -> None:
        """Pairs the rows in question if the user says, or has said, that they are stored trips."""
        answer = self._find_answer(overlap, question)
        if answer == "replace":
            pair()
        elif answer is None:
            raise self._explain_question(overlap, difference, pair)

    def _find_answer(self, overlap: Overlap, question: str) -> Answer | None:
        feed, given = overlap.feed, self._staged.answer
        is_own = feed in (self._namesakes or self.list_repeated() or [feed])
        if given:
            self._answered.append((feed, question))
            return given if is_own else "add"
        if is_own and question in feed.answers:
            return feed.answers[question]
        is_apart = any(each.is_apart and not each.is_named for each in (feed, *self._namesakes))
        is_other_depot = is_apart or (not is_own and (feed.is_named or bool(self._name)))
        return "add" if question == EQUAL_ROWS and is_other_depot else None

    def _explain_question(
        self, overlap: Overlap, difference: str, pair: Callable[[], None]
    ) -> CabcastError:
        database, before = overlap.database, overlap.paired
        new = database.count(overlap.unpaired_ours)
        pair()
        alike, days = overlap.paired - before, spans.round_to_days(self._held)
        stored = database.count(f"""FROM near WHERE withdrawn_by IS NULL AND pickups IS NULL
            AND ({is_within(days)} OR key IN (SELECT old_key FROM pairs))""")
        replaced = alike + database.count(select_lacking(overlap, self._held))
        shared = spans.intersect(spans.round_to_days(overlap.feed.seen), days) or days
        return CabcastError(
            f"{self._staged.load.source}: {alike:,} of its {self._ours.rows:,} rows look like trips "
            f"that the feed {overlap.feed.name} has for "
            f"{spans.describe_days((shared[0][0], shared[-1][1]))}, but {difference}, so the rows "
            f"cannot tell. If they are other trips, use --add: the file's days then have "
            f"{stored + new:,}. If they are the same trips again, use --replace: "
            f"{stored + new - replaced:,}. The answer is remembered for this feed and question."
        )

    def _runs_beside(self, overlap: Overlap) -> bool:
        """Whether the feed has trips of its own in most of the file's time, and not a few late ones."""
        totals, (first, last) = self._staged.totals, self._ours.times
        seen = spans.round_to_steps(overlap.feed.seen, self._staged.load.step_seconds)
        if 2 * totals.pickups[spans.contain(seen, totals.times)].sum() <= totals.pickups.sum():
            return False
        if self._staged.answer == "replace" or overlap.feed not in self._namesakes:
            return True
        is_long = last - first >= _SHORTEST_DEPOT_SECONDS
        if self._staged.answer == "add":
            return is_long or not overlap.feed.is_apart
        stored = f"{overlap.theirs.query} AND time BETWEEN {first} AND {last}"
        return (
            is_long and not overlap.paired and 4 * overlap.database.count(stored) > self._ours.rows
        )
