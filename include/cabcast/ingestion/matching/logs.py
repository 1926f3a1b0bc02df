"""Enters a trip log: each trip counts once, and none goes unless the user says so."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from cabcast.core.clock import HOUR_SECONDS
from cabcast.core.errors import CabcastError
from cabcast.core.wording import option
from cabcast.ingestion.matching import bookings
from cabcast.ingestion.matching.agreement import find_lookalikes, measure_agreement
from cabcast.ingestion.matching.feeds import choose_feed, find_namesakes
from cabcast.ingestion.matching.ids import ChangedTrips, pair_by_id
from cabcast.ingestion.matching.incoming import define_trips
from cabcast.ingestion.matching.overlap import Overlap, Profile
from cabcast.ingestion.matching.revision import Revision
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.staged_load import StagedLoad
from cabcast.store import spans
from cabcast.store.catalog import Feed, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import EQUAL_ROWS
from cabcast.store.record_files import is_within

# A shorter export under a known name may hold only late trips, and not a second depot's.
_SHORTEST_DEPOT_SECONDS = 6 * HOUR_SECONDS


def enter_log(writer: FactWriter, staged: StagedLoad, may_skip: bool) -> Outcome | None:
    """None if the file is a stored one in another form, and `may_skip`."""
    names, known_until = define_trips(writer, staged)
    revision, load = Revision(writer, staged, known_until), staged.load
    feeds: dict[int, Feed] = {}
    held: dict[int, list[Span]] = {}
    rows = lacking = 0
    for depot, name in enumerate(names):
        ours = Profile.of(writer.database, f"FROM incoming WHERE depot = {depot}")
        if not ours.rows:
            continue
        own = spans.intersect(load.spans, spans.round_to_days([(load.start, ours.times[1] + 1)]))
        matcher = _Matcher(revision, depot, name, ours, own)
        matcher.match()
        is_renamed = name and not all(feed.is_named for feed in matcher.list_repeated())
        is_plain = may_skip and not (names[1:] or is_renamed or staged.answer == "replace")
        if is_plain and matcher.is_all_paired and revision.is_copy(ours.rows):
            return None
        feed = feeds[depot] = matcher.join_feed()
        held[feed.number] = spans.unite([*held.get(feed.number, []), *own])
        rows, lacking = rows + ours.rows, lacking + matcher.settle_unpaired(feed)
    has_orders = staged.plan.files[0].roles.has_states or known_until < load.end
    states = bookings.count_states(writer.database, known_until) if has_orders else {}
    outcome = revision.write([feeds.get(depot, feed) for depot in range(len(names))], held, rows)
    repeated_in_file = load.rows_counted - rows
    return replace(outcome, known=outcome.known + repeated_in_file, lacking=lacking, **states)


class _Matcher:
    """One depot's rows of a file, compared with each feed that they could repeat."""

    def __init__(
        self, revision: Revision, depot: int, name: str | None, ours: Profile, held: Sequence[Span]
    ) -> None:
        """`held` is the time that the rows cover."""
        self._revision, self._name, self._ours, self._held = revision, name, ours, held
        self._staged, self._answer = revision.staged, revision.staged.answer
        feeds = [feed for feed in revision.writer.entry.feeds if feed.kind == "trips"]
        self._namesakes = find_namesakes(feeds, revision.load.source, name)
        others = [f for f in feeds if f not in self._namesakes and not (name and f.is_named)]
        self._overlaps = [Overlap(revision, depot, ours, feed) for feed in self._namesakes + others]
        self._answered: list[tuple[Feed, str]] = []  # the questions that --add or --replace settled
        self._changes: list[ChangedTrips] = []

    @property
    def is_all_paired(self) -> bool:
        return sum(overlap.paired for overlap in self._overlaps) >= self._ours.rows

    def list_repeated(self) -> list[Feed]:
        """With --add, a few trips in common do not make the file that feed's."""
        least = self._ours.rows // 2 if self._answer == "add" else 0
        overlaps = sorted(self._overlaps, key=lambda overlap: -overlap.paired)
        return [overlap.feed for overlap in overlaps if overlap.paired > least]

    def match(self) -> None:
        """Certain pairs are made first, in every feed, since they may settle a question."""
        self._changes = list(filter(None, map(pair_by_id, self._overlaps)))
        doubtful = []
        for overlap in self._overlaps:
            for comparison in overlap.list_comparisons(by_id=False):
                if overlap.is_settled or self.is_all_paired:
                    break
                agreement = None if overlap.paired else measure_agreement(overlap, comparison)
                if agreement is None or agreement.is_significant:
                    overlap.pair(comparison)
                elif agreement.pairs:
                    doubtful.append((overlap, partial(overlap.pair, comparison), agreement))
        for changed in self._changes:
            changed.pair_corrections()
            if are_moves := changed.judge_moves():
                changed.pair_moves()
            elif are_moves is None:
                difference = "they have other times"
                self._ask(changed.overlap, "moved trips", difference, changed.pair_moves)
        for overlap, pair, agreement in doubtful:
            if overlap.paired or agreement.is_at_boundary:
                pair()
            elif agreement.is_ambiguous and not self.is_all_paired:
                difference = "different trips have equal rows in these logs"
                self._ask(overlap, EQUAL_ROWS, difference, pair)
        for overlap in self._overlaps:
            if not (overlap.is_settled or overlap.has_other_ids or self.is_all_paired):
                for question, difference, comparison in find_lookalikes(overlap):
                    self._ask(overlap, question, difference, partial(overlap.pair, comparison))

    def join_feed(self) -> Feed:
        """The feed that the rows belong to. It remembers what the matching has learnt."""
        busy = [overlap.feed for overlap in self._overlaps if self._is_concurrent(overlap)]
        feed = choose_feed(self._revision, self._name, self.list_repeated(), busy)
        for asked, question in self._answered:
            assert self._answer
            feed.is_additive |= asked is not feed and self._answer == "add"
            if asked is feed or asked in self._namesakes:
                asked.answers[question] = feed.answers[question] = self._answer
        for changed in (each for each in self._changes if each.overlap.feed is feed):
            feed.moved_ids += changed.moved
            feed.reused_ids += changed.reused
        return feed

    def settle_unpaired(self, feed: Feed) -> int:
        """Withdraws the feed's records that the file lacks, where it may. Gives those that stay."""
        if not (overlap := next((each for each in self._overlaps if each.feed is feed), None)):
            return 0
        bookings.settle_bookings(overlap)
        if overlap.theirs.rows > overlap.paired:
            if self._answer == "replace":
                self._revision.withdraw(overlap.select_lacking(self._held))
            elif overlap.paired:
                return overlap.database.count(overlap.select_lacking(self._held))
        return 0

    def _ask(
        self, overlap: Overlap, question: str, difference: str, pair: Callable[[], None]
    ) -> None:
        """Calls `pair` if the user says, or has said, that the rows are stored trips."""
        feed, namesakes = overlap.feed, self._namesakes
        repeated = [each for each in self.list_repeated() if each in (namesakes or [each])]
        is_own = feed in (repeated or namesakes or [feed])
        is_additive = feed.is_additive or any(each.is_additive for each in namesakes) or self._name
        if question == EQUAL_ROWS and not is_own and (repeated or is_additive):
            return  # The rows are another depot's.
        answer = self._answer or (feed.answers.get(question) if is_own else None)
        if self._answer:
            self._answered.append((feed, question))
        if answer is None:
            raise self._explain(overlap, difference, pair)
        if answer == "replace":
            pair()

    def _explain(self, overlap: Overlap, difference: str, pair: Callable[[], None]) -> CabcastError:
        """The question, with the count that each answer would give."""
        database, days, before = overlap.database, spans.round_to_days(self._held), overlap.paired
        new = database.count(overlap.unpaired_ours)
        pair()
        alike = overlap.paired - before
        stored = database.count(f"""
            FROM near WHERE withdrawn_by IS NULL AND pickups IS NULL
                AND ({is_within(days)} OR key IN (SELECT old_key FROM pairs))""")
        replaced = alike + database.count(overlap.select_lacking(self._held))
        shared = spans.intersect(spans.round_to_days(overlap.feed.seen), days) or days
        return CabcastError(
            f"{self._staged.load.source}: {alike:,} of its {overlap.ours.rows:,} rows look like "
            f"trips that the feed {overlap.feed.name} has for "
            f"{spans.describe_days((shared[0][0], shared[-1][1]))}, but {difference}, so the rows "
            f"cannot tell. If they are other trips, use {option('add')}: the file's days then have "
            f"{stored + new:,}. If they are the same trips again, use {option('replace')}: "
            f"{stored + new - replaced:,}. The answer is remembered for this feed and question."
        )

    def _is_concurrent(self, overlap: Overlap) -> bool:
        """Whether the feed covers most of the file's time with trips of its own."""
        totals, (first, last) = self._staged.totals, self._ours.times
        seen = spans.round_to_steps(overlap.feed.seen, self._staged.load.step_seconds)
        if 2 * totals.pickups[spans.contain(seen, totals.times)].sum() <= totals.pickups.sum():
            return False
        if self._answer == "replace" or overlap.feed not in self._namesakes:
            return True
        is_long = last - first >= _SHORTEST_DEPOT_SECONDS
        if self._answer == "add":
            return is_long or not overlap.feed.is_additive
        if overlap.paired or not is_long:
            return False
        stored = f"{overlap.theirs.query} AND time BETWEEN {first} AND {last}"
        return 4 * overlap.database.count(stored) > self._ours.rows
