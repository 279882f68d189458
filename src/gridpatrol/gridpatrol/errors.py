"""Errors whose message is written for the user."""


class UsageError(Exception):
    """A wrong path, name or setting: nothing can be done until it is corrected."""


class UnreadableError(Exception):
    """One input is broken. The others can go on."""


class RecordsError(UsageError):
    """The database or its folder cannot be read or written just now."""
