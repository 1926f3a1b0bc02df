"""The errors that a user can mend."""


class CabcastError(Exception):
    """A mistake in the input or the set-up. The message names the cause and the way out."""
