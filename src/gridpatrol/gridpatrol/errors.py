"""Errors whose message is written for the user."""


class UsageError(Exception):
    """A wrong path, name or setting: nothing can be done until it is corrected."""


class UnreadableError(Exception):
    """One input file or frame cannot be read. The others can still be processed."""


class RecordsError(UsageError):
    """The database or its folder cannot be read or written just now."""
