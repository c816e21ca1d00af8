"""What can go wrong, by whose fault it is."""

from emulator import BuildError, ImageError, PowerLostError, ViolationError
from facade.core.errors import RefusedError
from firmware.rom.toolchain import ToolchainError


class CardRefusedError(RefusedError):
    """The card has said no: to the key, to a message, or to a load."""


class WornError(CardRefusedError):
    """A write of a change did not read back. The card is as it was, less a page that it retires."""


class CardSilentError(Exception):
    """The card has not answered, or not in a way that the protocol allows."""


REFUSALS = (RefusedError, ImageError, BuildError, ToolchainError)
CARD_FAILURES = (CardSilentError, PowerLostError, ViolationError)
