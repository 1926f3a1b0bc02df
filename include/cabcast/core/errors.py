"""The errors that a user can mend."""


class CabcastError(Exception):
    """A mistake in the input or the set-up. The message names the cause and the way out."""


class OutageError(CabcastError):
    """The store, the cluster or a server failed, not the input: the command may work later."""
