"""How a card fails the key holder."""

from facade.core.errors import RefusedError


class CardRefusedError(RefusedError):
    """The card has said no: to the key, to a message, or to a load."""


class WornError(CardRefusedError):
    """A write of a change did not read back. The card is as it was, less a page that it retires."""


class CardSilentError(Exception):
    """The card has not answered, or not in a way that the protocol allows."""


class CallTrappedError(Exception):
    """The function that a message called has trapped."""
