"""Enters a trip log: each trip counts once, and none goes unless the user says so."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from cabcast.core.clock import HOUR_SECONDS
from cabcast.ingestion.matching import bookings
from cabcast.ingestion.matching.chance import Agreement, measure_agreement
from cabcast.ingestion.matching.feeds import choose_feed, find_namesakes
from cabcast.ingestion.matching.ids import pair_by_id
from cabcast.ingestion.matching.incoming import define_trips
from cabcast.ingestion.matching.lacking import select_lacking
from cabcast.ingestion.matching.lookalikes import find_lookalikes
from cabcast.ingestion.matching.overlap import Overlap, Profile, RowComparison
from cabcast.ingestion.matching.questions import Question, explain_question
from cabcast.ingestion.matching.revision import Revision
from cabcast.ingestion.receipt import Outcome
from cabcast.ingestion.staged_load import StagedLoad
from cabcast.store import spans
from cabcast.store.catalog import Feed, Span
from cabcast.store.fact_writer import FactWriter
from cabcast.store.feeds import EQUAL_ROWS

# The trips of a shorter export may all have started within the one before it.
_SHORTEST_DEPOT_SECONDS = 6 * HOUR_SECONDS


def enter_log(writer: FactWriter, staged: StagedLoad, may_skip: bool) -> Outcome | None:
    """None if the file is a stored one in another form, and `may_skip`."""
    names, known_until = define_trips(writer, staged)
    revision = Revision(writer, load := replace(staged.load, known_until=known_until))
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
        matcher.settle_bookings(feed)
        rows, lacking = rows + ours.rows, lacking + matcher.settle_lacking(feed)
    by_depot = [feeds.get(depot, feed) for depot in range(len(names))]
    has_orders = staged.plan.files[0].roles.has_states or known_until < load.end
    states = bookings.count_states(writer.database, known_until) if has_orders else {}
    outcome = revision.write(by_depot, held, rows)
    return outcome + Outcome(known=load.rows_counted - rows, lacking=lacking, **states)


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
        ambiguities = [found for each in self._overlaps for found in self._pair_equal_rows(each)]
        for changed in changes:
            changed.pair_corrections()
            pair_moves = partial(changed.pair, "is_moved AND is_alike")
            if are_moves := changed.judge_moves():
                pair_moves()
            elif are_moves is None:
                self._ask(
                    Question("moved trips", "they have other times", changed.overlap, pair_moves)
                )
            self._moves[changed.overlap.feed.number] = changed.moved, changed.reused
        for overlap, comparison, agreement in ambiguities:
            pair = partial(overlap.pair, comparison)
            if overlap.paired or agreement.is_seam:
                pair()
            elif agreement.is_ambiguous and not self.is_all_paired:
                self._ask(
                    Question(
                        EQUAL_ROWS, "different trips have equal rows in these logs", overlap, pair
                    )
                )
        for overlap in self._overlaps:
            if not (overlap.is_settled or overlap.is_other_counter or self.is_all_paired):
                for question in find_lookalikes(overlap):
                    self._ask(question)

    def join_feed(self) -> Feed:
        staged, answer = self._staged, self._staged.answer
        busy = [overlap.feed for overlap in self._overlaps if self._runs_beside(overlap)]
        feed = choose_feed(self._entry, staged, self._name, self.list_repeated(), busy)
        for asked, question in self._answered:
            assert answer
            feed.is_additive |= asked is not feed and answer == "add"
            if asked is feed or asked in self._namesakes:
                asked.answers[question] = feed.answers[question] = answer
        moved, reused = self._moves.get(feed.number, (0, 0))
        feed.moved_ids, feed.reused_ids = feed.moved_ids + moved, feed.reused_ids + reused
        return feed

    def settle_bookings(self, feed: Feed) -> None:
        """Of two exports' open bookings with no id, only the newer's stay."""
        revision, is_replaced = self._revision, self._staged.answer == "replace"
        for overlap in self._overlaps:
            if overlap.feed is feed:
                bookings.check_clock(self._staged, overlap)
                is_older = revision.load.start < revision.load.known_until < feed.known_until
                if is_older and not is_replaced:
                    revision.pass_over(bookings.select_outdated(overlap))
                elif booked_days := revision.writer.list_booked_days():
                    revision.withdraw(bookings.select_lapsed(overlap, booked_days, is_replaced))

    def settle_lacking(self, feed: Feed) -> int:
        """Gives the number that stay."""
        for overlap in self._overlaps:
            if overlap.feed is feed and overlap.theirs.rows > overlap.paired:
                if self._staged.answer == "replace":
                    self._revision.withdraw(select_lacking(overlap, self._held))
                elif overlap.paired:
                    return overlap.database.count(select_lacking(overlap, self._held))
        return 0

    def _pair_equal_rows(
        self, overlap: Overlap
    ) -> Iterator[tuple[Overlap, RowComparison, Agreement]]:
        """Pairs those that are plainly the same trips, and gives the ambiguous others."""
        for comparison in overlap.list_comparisons(by_id=False):
            if overlap.is_settled or self.is_all_paired:
                return
            agreement = None if overlap.paired else measure_agreement(overlap, comparison)
            if agreement is None or agreement.is_significant:
                overlap.pair(comparison)
            elif agreement.pairs:
                yield overlap, comparison, agreement

    def _ask(self, question: Question) -> None:
        """Pairs its rows if the user says, or has said, that they are stored trips."""
        feed, namesakes = question.overlap.feed, self._namesakes
        repeated = [each for each in self.list_repeated() if each in (namesakes or [each])]
        is_own = feed in (repeated or namesakes or [feed])
        is_additive = feed.is_additive or any(each.is_additive for each in namesakes) or self._name
        if question.name == EQUAL_ROWS and not is_own and (repeated or is_additive):
            return  # The rows are another depot's.
        answer = self._staged.answer or (feed.answers.get(question.name) if is_own else None)
        if self._staged.answer:
            self._answered.append((feed, question.name))
        if answer is None:
            raise explain_question(question, self._held)
        if answer == "replace":
            question.pair()

    def _runs_beside(self, overlap: Overlap) -> bool:
        """Whether the feed has trips in most of the file's time, and more than a few late ones."""
        totals, (first, last) = self._staged.totals, self._ours.times
        seen = spans.round_to_steps(overlap.feed.seen, self._staged.load.step_seconds)
        if 2 * totals.pickups[spans.contain(seen, totals.times)].sum() <= totals.pickups.sum():
            return False
        if self._staged.answer == "replace" or overlap.feed not in self._namesakes:
            return True
        is_long = last - first >= _SHORTEST_DEPOT_SECONDS
        if self._staged.answer == "add":
            return is_long or not overlap.feed.is_additive
        stored = f"{overlap.theirs.query} AND time BETWEEN {first} AND {last}"
        return (
            is_long and not overlap.paired and 4 * overlap.database.count(stored) > self._ours.rows
        )
