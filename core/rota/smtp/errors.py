"""The ways in which a mail surely did not go."""

from rota.tools import NotSent


class Unreachable(NotSent):
    """The server takes no mail at all just now."""


class Deferred(NotSent):
    """The server put this mail off, and may take it later."""


class Refused(NotSent):
    """This mail will never be taken."""
