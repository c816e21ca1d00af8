"""What can go wrong, by whose fault it is."""

from camille.loader.errors import CardSilentError
from emulator import BuildError, ImageError, PowerLostError, ViolationError
from facade.core.errors import RefusedError
from firmware.rom.toolchain import ToolchainError

REFUSALS = (RefusedError, ImageError, BuildError, ToolchainError)
CARD_FAILURES = (CardSilentError, PowerLostError, ViolationError)
