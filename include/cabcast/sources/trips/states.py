"""What a dispatch system's status words mean."""

import re
from collections.abc import Mapping

from cabcast.core.orders import NO_STATE, State
from cabcast.tables.text import fold, is_blank, read_yes_or_no

_CAB = "(?:car|cab|taxi|vehicle|driver)s?"
_FLEET = "(?:driver|fleet|operator|dispatch(?:er)?|system|company)"
_CUSTOMER = "(?:customer|passenger|rider|user|client)"
_CANCELLED = "cancell?(?:ed|ation)?"
_WORDS = {
    State.SERVED: (
        "completed?|success(?:ful)?|finished|done|ended|served|fulfilled|paid|droppedoff|"
        "ontrip|inprogress|started|pickedup|(?:passenger)?onboard|pob"
    ),
    State.UNSERVED: (
        f"no{_CAB}(?:available|found)?|{_CAB}(?:not(?:found|available)|unavailable)|nosupply|"
        f"(?:{_CANCELLED}|rejected|declined)by{_FLEET}|{_FLEET}(?:{_CANCELLED}|noshow)|"
        "rejected|declined|timed?out|expired|un(?:served|fulfilled|matched)"
    ),
    State.CANCELLED: (
        f"{_CUSTOMER}?(?:{_CANCELLED}|noshow)|{_CANCELLED}by{_CUSTOMER}|withdrawn|void(?:ed)?"
    ),
    State.BOOKED: (
        "(?:pre)?booked|scheduled|pending|confirmed|reserved|upcoming|open|new|queued|"
        "(?:driver)?(?:assigned|allocated|accepted|dispatched|enroute|arrived)"
    ),
}
_PATTERNS = {
    state: re.compile(f"(?:trip|ride|booking|order|job)?(?:{words})")
    for state, words in _WORDS.items()
}


def read_status(word: str, taught: Mapping[str, str]) -> int | None:
    """None if the word is not known. `taught` has the user's states, by folded word."""
    if (folded := fold(word)) in taught:
        return State[taught[folded].upper()]
    if is_blank(word):
        return NO_STATE
    return next((state for state, words in _PATTERNS.items() if words.fullmatch(folded)), None)


def read_cancellation(word: str, taught: Mapping[str, str]) -> int | None:
    """From a column that holds a yes or a no, or the time of each cancellation."""
    if is_blank(word):
        return State.SERVED
    if fold(word) in taught or (is_yes := read_yes_or_no(word)) is None:
        is_time = re.match(r"\d.*\d[:/.-]\d|\d{9}", word)
        return State.CANCELLED if is_time else read_status(word, taught)
    return State.CANCELLED if is_yes else State.SERVED
