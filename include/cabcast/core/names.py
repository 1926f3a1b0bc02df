"""When two spellings name the same zone, area or depot."""

import re
import unicodedata

# Full-width and half-width forms. NFKC on a whole name would also equate 1² and 12.
_OTHER_WIDTH = re.compile(r"[\u3000\uff00-\uffef]+")


def fold_name(name: str) -> str:
    """The same text for a name in any letter case and character width."""
    return _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), name).casefold()
